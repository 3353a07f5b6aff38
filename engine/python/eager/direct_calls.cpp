#include "engine/python/eager/direct_calls.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <span>

#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {
namespace {

struct CodeRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  [[nodiscard]] bool holds(uintptr_t address) const { return address >= begin && address < end; }
};

using CodeRanges = std::vector<CodeRange>;

/// Those of the interpreter, NumPy's core and this module.
CodeRanges find_own_code() {
  CodeRanges found;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* ranges) {
        const std::array landmarks{reinterpret_cast<uintptr_t>(PyLong_Type.tp_as_number->nb_add),
                                   reinterpret_cast<uintptr_t>(PyArray_Type.tp_richcompare),
                                   reinterpret_cast<uintptr_t>(find_own_code)};
        CodeRanges own;
        bool is_wanted = false;
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          const uintptr_t start = module->dlpi_addr + segment.p_vaddr;
          const CodeRange& range = own.emplace_back(CodeRange{start, start + segment.p_memsz});
          is_wanted =
              is_wanted || std::ranges::any_of(landmarks, [&](uintptr_t each) { return range.holds(each); });
        }
        if (is_wanted) std::ranges::copy(own, std::back_inserter(*static_cast<CodeRanges*>(ranges)));
        return 0;
      },
      &found);
  return found;
}

/// Walks the C stack up to the dispatcher, as NumPy does before it reuses a temporary.
bool has_extension_on_stack(uintptr_t stack_mark) {
  struct Walk {
    uintptr_t stack_mark;
    bool has_extension = false;
  } walk{stack_mark};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        static const CodeRanges& own_code = *new CodeRanges(find_own_code());
        Walk& own = *static_cast<Walk*>(state);
        if (_Unwind_GetCFA(frame) > own.stack_mark) return _URC_NORMAL_STOP;
        own.has_extension = std::ranges::none_of(
            own_code, [&](const CodeRange& range) { return range.holds(_Unwind_GetIP(frame)); });
        return own.has_extension ? _URC_NORMAL_STOP : _URC_NO_REASON;
      },
      &walk);
  return walk.has_extension;
}

}  // namespace

bool is_direct_call() {
  const CallStack& stack = CallStack::of_this_thread();
  const auto& dispatchers = LivePolicy::shared().dispatchers();
  const auto innermost = dispatchers.find(stack.function());
  PyFrameObject* frame = PyEval_GetFrame();
  if (frame == nullptr || innermost == dispatchers.end()) return false;
  const py::object code = owned(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  const std::string library = library_of(to_utf8(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename));
  return (library.empty() || library == library_of(innermost->second->file())) &&
         !has_extension_on_stack(stack.stack_mark());
}

}  // namespace jitscope::python
