#include "engine/python/dispatch/loop_finder.h"

#include <set>
#include <unordered_map>

#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/ticker.h"
#include "engine/python/dispatch/touched_code.h"

namespace jitscope::python {
namespace {

/// Of each thread, from the innermost.
constexpr int most_frames_looked_at = 48;

/// It is never destroyed: it holds Python objects, and the interpreter is gone by then.
struct Watched {
  std::set<std::string> files;
  /// Every code of those files that has been seen, and for those with loops, these. It keeps them alive.
  std::unordered_map<PyObject*, std::shared_ptr<CodeLoops>> by_code;
  /// As they were compiled.
  std::set<PyObject*> left_to_jit;
  std::set<JittedLoops*> jitted;
  /// Those that have calls in progress, the latest last.
  std::vector<JittedLoops*> running;
  void (*listener)(PyObject* code) = nullptr;

  static Watched& shared() {
    static Watched& watched = *new Watched;
    return watched;
  }

  [[nodiscard]] bool has_file_of(PyObject* code) const {
    return !files.empty() && files.contains(to_utf8(reinterpret_cast<PyCodeObject*>(code)->co_filename));
  }

  std::shared_ptr<CodeLoops> loops_of(PyObject* code) {
    for (JittedLoops* each : std::vector<JittedLoops*>(running.rbegin(), running.rend())) {
      if (CodeLoops* own = each->find(code)) return own->shared_from_this();
    }
    if (left_to_jit.contains(code_as_compiled(code))) return nullptr;
    if (const auto known = by_code.find(code); known != by_code.end()) return known->second;
    if (!has_file_of(code)) return nullptr;
    // First, so that code which cannot be decoded is tried only once.
    by_code[Py_NewRef(code)] = nullptr;
    if (!may_touch_loops(code) || !has_loop_statement(code)) return nullptr;
    return by_code[code] = std::make_shared<CodeLoops>(code, nullptr);
  }
};

}  // namespace

JittedLoops::~JittedLoops() { Watched::shared().jitted.erase(this); }

bool JittedLoops::may_add(PyObject* function) {
  if (!is_python_function(function)) return false;
  const Watched& watched = Watched::shared();
  PyObject* code = code_as_compiled(PyFunction_GET_CODE(function));
  return (!watched.has_file_of(code) || watched.left_to_jit.contains(code)) && has_loop_statement(code);
}

void JittedLoops::add(PyObject* function) {
  const std::string library = library_of(file_of(code_of(function)));
  if (!library.empty() && library != library_of(jitted_.info().file)) return;
  const py::object code = make_stoppable(function);
  by_code_.try_emplace(code.ptr(), Known{code});
  Watched::shared().jitted.insert(this);
}

CodeLoops* JittedLoops::find(PyObject* code) {
  const auto found = by_code_.find(code);
  if (found == by_code_.end()) return nullptr;
  if (!found->second.loops) found->second.loops = std::make_shared<CodeLoops>(code, &jitted_);
  return found->second.loops.get();
}

std::vector<LoopDispatcher*> JittedLoops::dispatchers() const {
  std::vector<LoopDispatcher*> found;
  for (const auto& [code, known] : by_code_) {
    if (known.loops) std::ranges::copy(known.loops->dispatchers(), std::back_inserter(found));
  }
  return found;
}

void JittedLoops::begin_call() {
  if (calls_++ == 0) Watched::shared().running.push_back(this);
  ticker::begin_wanting(look_for_loops);
}

void JittedLoops::end_call() {
  if (--calls_ == 0) std::erase(Watched::shared().running, this);
  ticker::end_wanting();
}

void look_for_loops_in(const std::string& file) {
  Watched::shared().files.insert(file);
  resume_looking_for_loops();
}

void resume_looking_for_loops() {
  if (!Watched::shared().files.empty()) ticker::begin_wanting(look_for_loops);
}

void leave_loops_to_jit(PyObject* function) {
  if (!is_python_function(function)) return;
  Watched& watched = Watched::shared();
  PyObject* code = code_as_compiled(PyFunction_GET_CODE(function));
  if (watched.has_file_of(code) && watched.left_to_jit.insert(code).second) Py_INCREF(code);
}

void on_sighting(void (*listener)(PyObject* code)) { Watched::shared().listener = listener; }

bool look_for_loops() {
  // Decoding may let other threads run, so the frames are all read first.
  std::vector<std::pair<py::object, int>> places;
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread != nullptr;
       thread = PyThreadState_Next(thread)) {
    RunningFrame frame = RunningFrame::innermost(*thread);
    for (int depth = 0; frame && depth < most_frames_looked_at; ++depth, frame = frame.caller()) {
      places.emplace_back(py::reinterpret_borrow<py::object>(frame.code()), frame.unit());
    }
  }
  const py::error_scope keeps_the_exception;
  const ActivityScope recording(Activity::recording);
  Watched& watched = Watched::shared();
  bool has_found = false;
  for (const auto& [code, unit] : places) {
    try {
      if (watched.listener != nullptr) watched.listener(code.ptr());
      const std::shared_ptr<CodeLoops> loops = watched.loops_of(code.ptr());
      has_found = (loops && loops->note_sighting(unit)) || has_found;
    } catch (const std::exception&) {
      continue;  // A look that fails finds nothing, and must not disturb the program.
    }
  }
  return has_found;
}

void end_batches_of_loops() {
  const Watched& watched = Watched::shared();
  std::vector<LoopDispatcher*> all;
  for (const auto& [code, loops] : watched.by_code) {
    if (loops) std::ranges::copy(loops->dispatchers(), std::back_inserter(all));
  }
  for (const JittedLoops* loops : watched.jitted) {
    std::ranges::copy(loops->dispatchers(), std::back_inserter(all));
  }
  for (LoopDispatcher* each : all) each->end_batch();
}

}  // namespace jitscope::python
