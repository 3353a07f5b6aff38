#include "app/python/storage_bindings.h"
#include "engine/core/errors.h"

namespace jitscope::python {

constexpr const char* lacks_storage =
    "this build has no sessions or profiles; build it with JITSCOPE_STORAGE=ON";

Profile read_profile(const std::string& /*path*/) { throw UserError(lacks_storage); }

void bind_storage(pybind11::module_& module) {
  module.def("Recorder", [](const pybind11::args& /*ignored*/, const pybind11::kwargs& /*ignored*/) {
    throw UserError(lacks_storage);
  });
}

}  // namespace jitscope::python
