#include "engine/python/bytecode/hooked_code.h"

#include <utility>

namespace jitscope::python {

void CallHook::release(PyObject* function) {
  constexpr size_t most_remembered = 64;
  unhook(function);
  PyObject* weak = PyWeakref_NewRef(function, nullptr);
  if (weak == nullptr) return PyErr_Clear();
  if (released_.size() == most_remembered) released_.erase(released_.begin());
  released_.push_back(pybind11::reinterpret_steal<pybind11::weakref>(weak));
}

std::vector<pybind11::object> CallHook::take_released() {
  std::vector<pybind11::object> functions;
  for (const pybind11::weakref& weak : std::exchange(released_, {})) {
    if (pybind11::object function = weak(); !function.is_none()) functions.push_back(std::move(function));
  }
  return functions;
}

}  // namespace jitscope::python
