#pragma once

#include "engine/graph/routine.h"
#include "engine/python/execution/lock_holder.h"

namespace jitscope::python {

/// What the routines of one run share.
struct CallContext : RoutineContext {
  Slots& slots;
  LockHolder& interpreter;
  /// The result of a call, until the next node has room for it.
  py::object held;
  /// The generator that no other thread can be using, for as long as the interpreter's turn is that one.
  PyObject* free_generator = nullptr;
  uint64_t turn_of_generator = 0;

  CallContext(Slots& all, LockHolder& holder) : slots(all), interpreter(holder) {}
  CallContext(const CallContext&) = delete;
  CallContext& operator=(const CallContext&) = delete;
  ~CallContext() { interpreter.step_back_in(); }

  static CallContext& of(const RoutineCall& call) { return *static_cast<CallContext*>(call.context); }
  /// The same, with the interpreter lock.
  static CallContext& enter(const RoutineCall& call) {
    of(call).interpreter.step_back_in();
    return of(call);
  }
};

}  // namespace jitscope::python
