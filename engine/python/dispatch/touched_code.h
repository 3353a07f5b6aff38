#pragma once

#include <pybind11/pybind11.h>

#include <string>

/// Which of a program's undecorated code gets the engine: all of it, or only what the profile names.
namespace jitscope::python {

void touch_only_the_profiled(bool only);
/// As reports and profiles have it.
std::string name_of_code(pybind11::handle code);
bool may_touch_calls(pybind11::handle code);
bool may_touch_loops(pybind11::handle code);
bool touches_only_the_profiled();
/// Whether the profile has found that this loop is worth taking over.
bool is_profiled_loop(pybind11::handle code, int line);

}  // namespace jitscope::python
