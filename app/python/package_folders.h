#pragma once

#include <pybind11/pybind11.h>

#include "engine/devices/interface/shared_library.h"

namespace jitscope {

/// Lets the back ends find the libraries that pip has installed.
inline void note_package_folders() {
  namespace py = pybind11;
  const py::object encoded = py::module_::import("os").attr("fsencode");
  for (const py::handle entry : py::module_::import("sys").attr("path")) {
    if (!py::isinstance<py::str>(entry)) continue;
    const std::filesystem::path folder = encoded(entry).cast<std::string>();
    // Not the script's own folder, which may hold anyone's files.
    if (folder.filename() == "site-packages" || folder.filename() == "dist-packages") {
      package_folders().push_back(folder);
    }
  }
}

}  // namespace jitscope
