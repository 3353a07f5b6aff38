#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "app/cli/command_line.h"
#include "app/cli/report.h"
#include "app/python/json_text.h"
#include "app/python/package_folders.h"
#include "storage/read/session_reader.h"

namespace {

namespace py = pybind11;
using jitscope::cli::ProgramRequest;
using jitscope::cli::WindowRequest;

/// Words of a command line need not be UTF-8.
py::str decoded(const std::string& word) {
  return py::reinterpret_steal<py::str>(PyUnicode_DecodeFSDefaultAndSize(word.data(), std::ssize(word)));
}

py::list all_decoded(const std::vector<std::string>& words) {
  py::list list;
  for (const std::string& word : words) list.append(decoded(word));
  return list;
}

py::list settings_of(const ProgramRequest& request) {
  py::list list;
  for (const auto& [name, value, function, device] : request.settings) {
    // The engine's names are UTF-8, which is also the best guess for bytes that the locale cannot read.
    const py::object bytes = decoded(function).attr("encode")("utf-8", "surrogateescape");
    list.append(py::make_tuple(name, value, bytes.attr("decode")("utf-8", "replace"), device));
  }
  return list;
}

}  // namespace

PYBIND11_MODULE(_cli, module, py::mod_gil_not_used()) {
  jitscope::note_package_folders();
  py::class_<ProgramRequest>(module, "ProgramRequest")
      .def_property_readonly("session",
                             [](const ProgramRequest& request) { return decoded(request.session); })
      .def_property_readonly("profile",
                             [](const ProgramRequest& request) { return decoded(request.profile); })
      .def_property_readonly("includes",
                             [](const ProgramRequest& request) { return all_decoded(request.includes); })
      .def_property_readonly("program",
                             [](const ProgramRequest& request) { return all_decoded(request.program); })
      .def_property_readonly("settings", settings_of)
      .def_property_readonly("kept_in",
                             [](const ProgramRequest& request) { return decoded(request.kept_in); })
      .def_property_readonly("summary",
                             [](const ProgramRequest& request) { return decoded(request.summary); })
      .def_readonly("command", &ProgramRequest::command)
      .def_readonly("runs", &ProgramRequest::runs)
      .def_readonly("as_json", &ProgramRequest::as_json)
      .def_readonly("force", &ProgramRequest::force)
      .def_readonly("hides_source", &ProgramRequest::hides_source)
      .def_readonly("size_cap", &ProgramRequest::size_cap)
      .def_readonly("is_module", &ProgramRequest::is_module);
  py::class_<WindowRequest>(module, "WindowRequest")
      .def_property_readonly("arguments",
                             [](const WindowRequest& request) { return all_decoded(request.arguments); });
  module.def("has_function", [](const std::string& session, const std::string& name) {
    return jitscope::storage::SessionReader(session).has_function(name);
  });
  module.def("origin_of", [](const std::string& path) {
    const jitscope::storage::SessionReader session(path);
    const jitscope::storage::SessionInfo& info = session.info();
    return py::make_tuple(decoded(info.program), decoded(info.includes), decoded(info.folder),
                          info.hides_source);
  });
  module.def("report_on", [](const std::string& path) {
    jitscope::storage::SessionReader session(path);
    return decoded(jitscope::cli::report_as_text(session, false));
  });
  module.def("run_command_line", [](std::vector<std::string> arguments) {
    return jitscope::cli::run_command_line(std::move(arguments), jitscope::decode_json_text);
  });
}
