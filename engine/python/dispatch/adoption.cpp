#include "engine/python/dispatch/adoption.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "engine/python/api/free_threading.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/array_probe.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/dispatch/toll.h"
#include "engine/python/dispatch/touched_code.h"
#include "engine/python/execution/call_stack.h"
#include "engine/python/sampling/frame_directory.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// A function that shows no array in this many calls is let go.
constexpr unsigned probed_calls = 1024;

/// From the code, because `functools.wraps` gives each closure of one decorator another name.
FunctionInfo describe_code(PyObject* function) {
  const py::handle code = code_of(function);
  PyObject* module = PyDict_GetItemString(PyFunction_GET_GLOBALS(function), "__name__");
  return {name_of_code(code), module != nullptr && PyUnicode_Check(module) ? to_utf8(module) : "",
          file_of(code), code.attr("co_firstlineno").cast<int>()};
}

/// Whether it has run no graph, and its calls are so short that timing them is most of their cost.
bool is_only_overhead(const Unit& unit) {
  constexpr double shortest_worth_timing = 2e-6;
  const FunctionStats now = unit.reporter.tally().stats();
  return unit.settings_if_called().mode == Mode::automatic && now.graph_calls == 0 &&
         now.eager_seconds.value_or(0) < shortest_worth_timing;
}

/// Shared by all the functions that have one code object, such as the closures of one `def`.
class Adopted final : public CallHook {
 public:
  explicit Adopted(py::handle code) : code_(code.ptr()) {}

  /// By their code as it was compiled: those that were let go although they use NumPy.
  static std::map<PyObject*, Adopted*>& resting() {
    static auto& by_code = *new std::map<PyObject*, Adopted*>;
    return by_code;
  }

  /// Its calls may have grown, or there may be time for its compile now.
  void note_sighting() {
    if (++sightings_ < sightings_to_wake_) return;
    sightings_to_wake_ = 2 * sightings_;
    wake();
  }

  void wake_if_settings_changed() {
    if (dispatcher_->unit().policy().settings() != settings_at_rest_) wake();
  }

  bool takes_call() override { return !CallStack::of_this_thread().is_deep(); }

  PyObject* call(PyObject* function, PyObject* const* arguments, size_t nargsf,
                 PyObject* keyword_names) override {
    if (evidence_ != Evidence::array && calls_probed_ < probed_calls) {
      return probe_and_call(function, arguments, nargsf, keyword_names);
    }
    return serve(function, arguments, nargsf, keyword_names);
  }

  Callee& callee(PyObject* function) override {
    if (dispatcher_) return *dispatcher_;
    auto dispatcher = std::make_unique<Dispatcher>(function, describe_code(function), std::nullopt);
    if (!dispatcher_) dispatcher_ = std::move(dispatcher);
    return *dispatcher_;
  }

 private:
  PyObject* serve(PyObject* function, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names) {
    if (!dispatcher_) return call_unhooked(function, arguments, nargsf, keyword_names);
    if (toll_.is_due()) return measure_toll(function, arguments, nargsf, keyword_names);
    return dispatcher_->call(call_unhooked, function, arguments, nargsf, keyword_names);
  }

  [[gnu::noinline]] PyObject* measure_toll(PyObject* function, PyObject* const* arguments, size_t nargsf,
                                           PyObject* keyword_names) {
    PyObject* result = toll_.measure(*dispatcher_, function, arguments, nargsf, keyword_names);
    if (!is_let_go() && toll_.is_too_dear(dispatcher_->unit())) rest(Why::not_worth_timing);
    return result;
  }

  void rest(Why why) {
    const py::error_scope keeps_the_exception;
    let_go();
    Unit& unit = dispatcher_->unit();
    unit.refresh();
    unit.status.note_let_go(why);
    settings_at_rest_ = unit.policy().settings();
    resting()[code_] = this;
  }

  void wake() {
    resting().erase(code_);
    take_up_again();
  }

  [[gnu::noinline]] PyObject* probe_and_call(PyObject* function, PyObject* const* arguments, size_t nargsf,
                                             PyObject* keyword_names) {
    // The full search costs microseconds, so it runs at ever longer intervals.
    const bool searches = std::has_single_bit(++calls_probed_);
    const VectorCall call{function, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)),
                          keyword_names};
    gather(function, [&] { return searches ? search_call(call) : glance_at_arguments(call); });
    if (calls_probed_ == probed_calls) end_probing();
    PyObject* result = serve(function, arguments, nargsf, keyword_names);
    if (searches && result != nullptr && !is_let_go()) {
      gather(function, [&] { return search_result(result); });
    }
    return result;
  }

  /// A probe that fails finds nothing, and must not disturb the program.
  template <class Probe>
  void gather(PyObject* function, const Probe& probe) {
    const ActivityScope recording(Activity::recording);
    try {
      evidence_ = std::max(evidence_, probe());
      if (evidence_ != Evidence::none) callee(function);
    } catch (const std::exception&) {
      return;
    }
  }

  void end_probing() {
    if (evidence_ == Evidence::array || (dispatcher_ && !is_only_overhead(dispatcher_->unit()))) return;
    if (dispatcher_) return rest(Why::let_go);
    let_go();
  }

  PyObject* code_;
  Toll toll_;
  Settings settings_at_rest_;
  int64_t sightings_ = 0;
  int64_t sightings_to_wake_ = 4;
  unsigned calls_probed_ = 0;
  Evidence evidence_ = Evidence::none;
  std::unique_ptr<Dispatcher> dispatcher_;
};

void wake_if_sighted(PyObject* code) {
  const auto found = Adopted::resting().find(code_as_compiled(code));
  if (found != Adopted::resting().end()) found->second->note_sighting();
}

void wake_those_with_new_settings() {
  for (const auto& [code, adopted] : std::map(Adopted::resting())) adopted->wake_if_settings_changed();
}

/// Not a class body, a generator, or one of the functions that the compiler makes for its own ends.
bool is_ordinary_function(py::handle code) {
  const auto& raw = *reinterpret_cast<PyCodeObject*>(code.ptr());
  const std::string name = to_utf8(raw.co_name);
  return (raw.co_flags & (CO_OPTIMIZED | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) == CO_OPTIMIZED &&
         (name == "<lambda>" || !name.starts_with('<')) && name != "__annotate__";
}

}  // namespace

py::object adopt_functions(py::handle module_code, const py::function& is_left_out) {
  if (!PyCode_Check(module_code.ptr())) throw py::type_error("expected a code object");
  FrameDirectory::shared().note_user_file(file_of(module_code));
  offer_cell_source(file_of(module_code));
  if (is_free_threaded) return py::reinterpret_borrow<py::object>(module_code);
  on_sighting(wake_if_sighted);
  LivePolicy::shared().on_new_settings(wake_those_with_new_settings);
  look_for_loops_in(file_of(module_code));
  LivePolicy::shared().profile_use().note_defined(name_of_code(module_code));
  return hook_code_inside(module_code, [&](py::handle code) -> HookChoice {
    LivePolicy::shared().profile_use().note_defined(name_of_code(code));
    if (!is_ordinary_function(code)) return {};
    if (is_left_out(code).cast<bool>()) return {.looks_inside = false};
    if (!may_touch_calls(code)) return {};
    return {std::make_unique<Adopted>(code)};
  });
}

Dispatcher* dispatcher_at_rest(PyObject* function) {
  if (!PyFunction_Check(function)) return nullptr;
  const auto found = Adopted::resting().find(code_as_compiled(PyFunction_GET_CODE(function)));
  return found == Adopted::resting().end() ? nullptr
                                           : static_cast<Dispatcher*>(&found->second->callee(function));
}

void adopt_existing(const py::list& functions) {
  if (is_free_threaded) return;
  for (const py::handle function : functions) {
    if (PyFunction_Check(function.ptr())) hook_existing(function.ptr());
  }
  for (const py::handle jitted : functions) {
    if (!is_jit_function(jitted.ptr())) continue;
    const py::object wrapped = py::getattr(jitted, "__wrapped__", py::none());
    unhook(wrapped.ptr());
    leave_loops_to_jit(wrapped.ptr());
  }
}

}  // namespace jitscope::python
