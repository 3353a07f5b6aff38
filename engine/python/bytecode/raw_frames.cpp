// CPython's internal headers need settings of their own, so this is compiled by itself.

#include "engine/python/bytecode/raw_frames.h"

#define Py_BUILD_CORE_MODULE
#include <Python.h>

#if PY_MINOR_VERSION < 14
// The layout is the same with the compiler's own atomics, which C++ can read.
#undef HAVE_STD_ATOMIC
#include <internal/pycore_frame.h>
#else
#include <internal/pycore_interpframe_structs.h>
#endif

#include <bit>
#include <cstddef>

namespace jitscope::python {
namespace {

/// From 3.14, a reference on the stack has a tag in its lowest bit, and a small integer has both lowest set.
uintptr_t object_behind(uintptr_t reference) { return reference % 4 == 3 ? 0 : reference & ~uintptr_t{1}; }

#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
/// Each thread runs a copy of the bytecode. This gives the same place in the code object's own.
uintptr_t in_the_original(uintptr_t instruction, uintptr_t code, int copy) {
  if (copy == 0) return instruction;
  uintptr_t copies = 0;
  uintptr_t start = 0;
  copy_own_memory(code + offsetof(PyCodeObject, co_tlbc), &copies, sizeof copies);
  copy_own_memory(copies + offsetof(_PyCodeArray, entries) + copy * sizeof start, &start, sizeof start);
  return code + offsetof(PyCodeObject, co_code_adaptive) + (instruction - start);
}
#endif

RawFrame describe_frame(uintptr_t address, const _PyInterpreterFrame& frame) {
#if PY_MINOR_VERSION < 13
  const auto code = std::bit_cast<uintptr_t>(frame.f_code);
  const auto instruction = std::bit_cast<uintptr_t>(frame.prev_instr);
#elif defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
  const auto code = std::bit_cast<uintptr_t>(frame.f_executable);
  const auto instruction =
      in_the_original(std::bit_cast<uintptr_t>(frame.instr_ptr), object_behind(code), frame.tlbc_index);
#else
  const auto code = std::bit_cast<uintptr_t>(frame.f_executable);
  const auto instruction = std::bit_cast<uintptr_t>(frame.instr_ptr);
#endif
  return {address, frame.owner > FRAME_OWNED_BY_FRAME_OBJECT ? 0 : object_behind(code), instruction,
          std::bit_cast<uintptr_t>(frame.previous), frame.owner == FRAME_OWNED_BY_GENERATOR};
}

}  // namespace

std::optional<RawThread> read_thread(MemorySnapshot& memory, uintptr_t address) {
  const std::optional<PyThreadState> state = memory.read<PyThreadState>(address);
  if (!state) return std::nullopt;
  RawThread thread{std::bit_cast<uintptr_t>(state->next), static_cast<uint32_t>(state->native_thread_id),
                   state->thread_id};
#if PY_MINOR_VERSION == 11
  thread.holds_the_lock = std::bit_cast<uintptr_t>(_PyThreadState_UncheckedGet()) == address;
#else
  thread.holds_the_lock = state->_status.active != 0;
#endif
#if PY_MINOR_VERSION < 13
  thread.frame =
      memory.pointer_at(std::bit_cast<uintptr_t>(state->cframe) + offsetof(_PyCFrame, current_frame));
#else
  thread.frame = std::bit_cast<uintptr_t>(state->current_frame);
#endif
#if PY_MINOR_VERSION >= 15
  // It lies under every stack, even that of a thread which has not started.
  if (state->current_frame == state->base_frame) thread.frame = 0;
#endif
  return thread;
}

std::optional<RawFrame> read_frame(MemorySnapshot& memory, uintptr_t address) {
  _PyInterpreterFrame frame;
  if (!memory.copy(address, &frame, offsetof(_PyInterpreterFrame, localsplus))) return std::nullopt;
  return describe_frame(address, frame);
}

uintptr_t read_slot(MemorySnapshot& memory, const RawFrame& frame, int slot) {
  return object_behind(memory.pointer_at(address_after(frame, slot)));
}

uintptr_t address_after(const RawFrame& frame, int slots) {
  return frame.address + offsetof(_PyInterpreterFrame, localsplus) + slots * sizeof(void*);
}

bool is_still_running(const RawFrame& frame) {
  _PyInterpreterFrame now;
  return copy_own_memory(frame.address, &now, offsetof(_PyInterpreterFrame, localsplus)) &&
         describe_frame(frame.address, now) == frame;
}

uintptr_t own_innermost_frame() {
  const PyThreadState* state = PyGILState_GetThisThreadState();
  if (state == nullptr) return 0;
#if PY_MINOR_VERSION < 13
  return std::bit_cast<uintptr_t>(state->cframe->current_frame);
#else
  return std::bit_cast<uintptr_t>(state->current_frame);
#endif
}

RawFrame own_frame_at(uintptr_t address) {
  return describe_frame(address, *std::bit_cast<const _PyInterpreterFrame*>(address));
}

}  // namespace jitscope::python
