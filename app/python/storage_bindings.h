#pragma once

#include <pybind11/pybind11.h>

#include <string>

#include "engine/policy/settings_store.h"

/// What the engine's module takes from sessions and profiles. A build without them links
/// no_storage_bindings.cpp, where each use throws UserError.
namespace jitscope::python {

Profile read_profile(const std::string& path);
void bind_storage(pybind11::module_& module);

}  // namespace jitscope::python
