#pragma once

#include <memory>
#include <utility>

#include "engine/python/execution/call_context.h"

namespace jitscope::python {

/// `Body` takes the call and the object in the slot, under the interpreter lock.
template <class Body>
class SlotRoutine final : public Routine {
 public:
  SlotRoutine(const char* its_name, Effect its_effect, Slot slot, Body body)
      : Routine(its_name, its_effect), slot_(slot), body_(std::move(body)) {
    computes = false;
  }

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    return body_(call, CallContext::enter(call).slots[slot_]);
  }

 private:
  Slot slot_;
  Body body_;
};

template <class Body>
std::shared_ptr<Routine> on_slot(const char* name, Routine::Effect effect, Slot slot, Body body) {
  return std::make_shared<SlotRoutine<Body>>(name, effect, slot, std::move(body));
}

inline bool dies_unnoticed(PyObject* object) {
  return object == Py_None || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyArray_CheckAnyScalarExact(object);
}

}  // namespace jitscope::python
