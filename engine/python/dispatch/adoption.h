#pragma once

#include <pybind11/pybind11.h>

/// Which of a program's undecorated functions get the engine.
///
/// A frame evaluation hook would stop CPython from inlining every Python call in the process. Instead, each
/// function's own calls are hooked, and it is let go, to full speed, if it turns out not to use arrays.
namespace jitscope::python {

class Dispatcher;

/// Gives the code to run in place of a module's. `is_left_out(code)` spares a function and all that it
/// defines.
pybind11::object adopt_functions(pybind11::handle module_code, const pybind11::function& is_left_out);
/// Null unless it is a function that was let go.
Dispatcher* dispatcher_at_rest(PyObject* function);
/// Hooks functions that were made before their code was adopted. Jitted ones among them keep what they wrap.
void adopt_existing(const pybind11::list& functions);

}  // namespace jitscope::python
