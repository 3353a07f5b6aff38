#include "engine/python/bytecode/code.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "engine/core/errors.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/reasons/why.h"
#include "engine/records/source_locations.h"

namespace jitscope::python {
namespace {

using O = Opcode;

bool mentions(py::handle code, std::initializer_list<const char*> names) {
  const py::object used = code.attr("co_names");
  return std::ranges::any_of(names, [&](const char* name) { return used.contains(name); });
}

}  // namespace

std::string file_of(py::handle code) {
  PyObject* name = reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename;
  std::string file = to_utf8(name);
  if (PyUnicode_IS_ASCII(name)) return file;
  // A name that the file system cannot spell is no file's.
  const auto path = py::reinterpret_steal<py::bytes>(PyUnicode_EncodeFSDefault(name));
  if (!path) PyErr_Clear();
  if (path && std::string(path) != file) note_source_location(file, {path});
  return file;
}

std::string library_of(const std::string& file) {
  if (file.starts_with("<frozen")) return file;
  size_t start = file.rfind("-packages/");
  if (start == std::string::npos) start = file.rfind("/lib/python3");
  if (start == std::string::npos) return "";
  start = file.find('/', start + std::string_view("/lib/").size()) + 1;
  return file.substr(start, file.find('/', start) - start);
}

bool is_generator_expression(py::handle code) {
  const auto* raw = reinterpret_cast<PyCodeObject*>(code.ptr());
  return (raw->co_flags & CO_GENERATOR) != 0 && raw->co_argcount == 1 &&
         PyUnicode_CompareWithASCIIString(raw->co_name, "<genexpr>") == 0;
}

Code::Code(py::handle code, std::optional<int> taken_head)
    : object(py::reinterpret_borrow<py::object>(code)),
      bytecode(decode(code)),
      file(file_of(code)),
      flow_(bytecode),
      // numexpr and pandas read their caller's variables by name.
      reads_any_local_(mentions(code, {"locals", "vars", "dir", "eval", "evaluate", "query"})),
      needs_one_frame_(mentions(code, {"exec", "_getframe", "currentframe", "getrefcount"})),
      starts_debugger_(mentions(code, {"breakpoint", "set_trace"})) {
  if (taken_head) {
    taken_loop_.emplace(bytecode, flow_, *taken_head);
  } else if ((raw().co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0 &&
             !is_generator_expression(code)) {
    throw Unsupported(Why::generator_function);
  }
  reads_any_local_ = reads_any_local_ || needs_one_frame_;
  for (int next = 1; next < std::ssize(bytecode.instructions); ++next) {
    if ((*this)[next].opcode == O::is && (*this)[next - 1].opcode != O::load_constant) {
      compares_identities_ = true;
    }
  }
  find_live_locals();
}

std::string Code::name_of_local(size_t local) const {
  if (local < bytecode.locals) return to_utf8(PyTuple_GET_ITEM(raw().co_localsplusnames, local));
  const TakenLoop& loop = taken_loop_.value();
  return local == loop.countdown() ? "(iterations to run)" : to_utf8(loop.names[local - loop.first_name]);
}

std::vector<int> Code::reachable_from(int instruction) const {
  std::vector<bool> seen(bytecode.instructions.size());
  std::vector<int> reached;
  for (std::vector<int> pending{instruction}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (next < 0 || seen[next]) continue;
    seen[next] = true;
    reached.push_back(next);
    std::ranges::copy(successors_of(bytecode, next), std::back_inserter(pending));
    pending.push_back((*this)[next].handler);
  }
  return reached;
}

int Code::steps_through_store(int instruction) const {
  constexpr std::array on_the_way{O::copy,       O::swap,           O::load_constant,
                                  O::load_local, O::load_from_cell, O::load_attribute,
                                  O::load_item,  O::operate,        O::operate_in_place};
  for (int steps = 0;; ++instruction) {
    const BytecodeInstruction& step = (*this)[instruction];
    if (step.starts_group() && !step.can_step) return 0;
    if (step.starts_group()) ++steps;
    if (step.opcode == O::store_item || step.opcode == O::store_attribute) return steps;
    if (std::ranges::count(on_the_way, step.opcode) == 0) return 0;
  }
}

void Code::find_live_locals() {
  std::vector<bool> shared(bytecode.locals);
  std::fill(shared.end() - static_cast<ptrdiff_t>(bytecode.free_variables), shared.end(), true);
  // super() reads the first one unseen.
  if (!shared.empty() && mentions(object, {"super"})) shared[0] = true;
  std::vector<bool> cells = shared;
  for (const BytecodeInstruction& step : bytecode.instructions) {
    if (step.opcode == O::make_cell) cells[step.argument] = true;
  }
  live_ = find_live(cells);
  live_contents_ = cells == shared ? live_ : find_live(shared);
}

std::vector<std::vector<bool>> Code::find_live(const std::vector<bool>& always) const {
  // A comprehension puts back what it took, so that is as live as it will be afterwards: assume it is.
  constexpr std::array reads{O::load_local, O::delete_local, O::take_local, O::load_from_cell, O::make_cell};
  const auto count = static_cast<int>(bytecode.instructions.size());
  std::vector found(count, always);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int instruction = count; instruction-- > 0;) {
      const BytecodeInstruction& step = (*this)[instruction];
      std::vector<bool> live = always;
      const auto add = [&](int later) {
        for (size_t local = 0; local < live.size(); ++local) live[local] = live[local] || found[later][local];
      };
      for (const int successor : successors_of(bytecode, instruction)) add(successor);
      if (step.opcode == O::store_local || step.opcode == O::store_to_cell) {
        live[step.argument] = always[step.argument];
      }
      if (std::ranges::count(reads, step.opcode) > 0) live[step.argument] = true;
      if (step.opcode == O::unsupported && step.reason.code() == Why::delete_cell) {
        live.assign(live.size(), true);
      }
      if (step.handler >= 0) add(step.handler);
      has_changed = has_changed || live != found[instruction];
      found[instruction] = std::move(live);
    }
  }
  return found;
}

std::optional<int> Code::end_of_loop(int instruction) const {
  const auto found = flow_.loop_ends.find(instruction);
  return found == flow_.loop_ends.end() ? std::nullopt : std::optional(found->second);
}

bool Code::can_leave_early(int head) const {
  const int end = flow_.loop_ends.at(head);
  for (int each = head + 1; each <= end; ++each) {
    const auto is_outside = [&](int next) { return next < head || next > end; };
    if ((*this)[each].opcode == O::return_value ||
        std::ranges::any_of(successors_of(bytecode, each), is_outside)) {
      return true;
    }
  }
  return false;
}

bool Code::has_loop_of_its_own() const {
  const auto next = flow_.loop_ends.upper_bound(taken_loop_ ? taken_loop_->head : -1);
  return next != flow_.loop_ends.end() && (!taken_loop_ || next->first <= taken_loop_->end);
}

bool Code::is_in_loop(int instruction) const {
  return std::ranges::any_of(flow_.loop_ends, [&](const auto& loop) {
    return loop.first <= instruction && instruction <= loop.second;
  });
}

py::handle Code::continuation(const Continuation& way_in) {
  if (const auto known = continuations_.find(way_in); known != continuations_.end()) return known->second;
  py::object encoded = encode(object, bytecode, way_in);
  return continuations_.try_emplace(way_in, std::move(encoded)).first->second;
}

std::shared_ptr<Code> CodeCache::of(py::handle code) {
  constexpr size_t most_kept = 256;
  code = code_behind(code.ptr());
  if (const auto known = known_.find(code.ptr()); known != known_.end()) return known->second;
  auto decoded = std::make_shared<Code>(code);
  if (known_.size() >= most_kept) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return known_.try_emplace(code.ptr(), std::move(decoded)).first->second;
}

}  // namespace jitscope::python
