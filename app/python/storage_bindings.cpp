#include "app/python/storage_bindings.h"

#include <pybind11/stl.h>

#include "app/python/json_text.h"
#include "engine/python/api/free_threading.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/dispatch/queries.h"
#include "engine/python/sampling/sampler.h"
#include "storage/format/size_cap.h"
#include "storage/profile/profile_file.h"
#include "storage/record/merge.h"
#include "storage/record/recorder.h"

namespace jitscope::python {
namespace {

/// Empty if there is none.
std::string loaded_profile() {
  const std::shared_ptr<const Profile> profile = SettingsStore::shared().profile();
  return profile ? storage::format_profile(*profile) : "";
}

}  // namespace

Profile read_profile(const std::string& path) { return storage::read_profile(path, decode_json_text); }

void bind_storage(py::module_& module) {
  py::class_<storage::Recorder>(module, "Recorder")
      .def(py::init([](const std::string& path, const std::string& program, const std::string& includes,
                       const std::string& interpreter, const std::string& name, bool force,
                       const std::string& hiding_key, const std::string& size_cap, const std::string& part_of,
                       std::shared_ptr<Sampler> sampler) {
             const ActivityScope recording(Activity::recording);
             std::error_code has_no_folder;
             const storage::SessionInfo info{
                 .program = program,
                 .python = is_free_threaded ? PY_VERSION "t" : PY_VERSION,
                 .size_cap = storage::parse_size_cap(size_cap),
                 .folder = std::filesystem::current_path(has_no_folder),
                 .interpreter = interpreter,
                 .includes = includes,
                 .profile = hiding_key.empty() && part_of.empty() ? loaded_profile() : "",
                 .processes = {{.name = name}}};
             const storage::RecorderOptions options{force, hiding_key, part_of, LivePolicy::shared().tick(),
                                                    std::move(sampler)};
             return std::make_unique<storage::Recorder>(path, info, options);
           }),
           py::arg("path"), py::kw_only(), py::arg("program"), py::arg("includes"), py::arg("interpreter"),
           py::arg("name"), py::arg("force"), py::arg("hiding_key"), py::arg("size_cap"), py::arg("part_of"),
           py::arg("sampler"), Locked())
      .def_property_readonly("id", &storage::Recorder::id)
      .def(
          "finish",
          [](storage::Recorder& recorder, const std::string& outcome) {
            report_all_totals();
            return py::bytes(recorder.finish(outcome));
          },
          Locked());
  module.def("check_profile",
             [](const std::string& path) { return py::bytes(storage::format_profile(read_profile(path))); });
  module.def("check_size_cap", storage::parse_size_cap);
  module.def(
      "load_profile_text",
      [](const std::string& text) {
        SettingsStore::shared().load(storage::parse_profile(text));
        LivePolicy::shared().catch_up();
      },
      Locked());
  module.def("merge", [](const std::vector<std::string>& parts, const std::string& output, bool force) {
    storage::merge_sessions(parts, output, force);
  });
}

}  // namespace jitscope::python
