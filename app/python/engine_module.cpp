#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdlib>
#include <optional>
#include <tuple>

#include "app/python/package_folders.h"
#include "app/python/storage_bindings.h"
#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/policy/settings_store.h"
#include "engine/python/api/free_threading.h"
#include "engine/python/api/markers.h"
#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/bytecode/recursion.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/library_calls.h"
#include "engine/python/capture/numpy/random_draws.h"
#include "engine/python/dispatch/adoption.h"
#include "engine/python/dispatch/autocast.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/dispatch/jit_function.h"
#include "engine/python/dispatch/queries.h"
#include "engine/python/dispatch/ticker.h"
#include "engine/python/dispatch/touched_code.h"
#include "engine/python/eager/kernel_cache.h"
#include "engine/python/eager/tensor_type.h"
#include "engine/python/execution/transfers.h"
#include "engine/python/sampling/array_memory.h"
#include "engine/python/sampling/frame_directory.h"
#include "engine/python/sampling/sampler.h"
#include "engine/reasons/why.h"
#include "engine/runtime/device/mirror.h"

namespace {

using namespace jitscope;
using namespace jitscope::python;

/// Name, value, function and device.
using RawAssignments = std::vector<std::tuple<std::string, std::string, std::string, std::string>>;

std::vector<Assignment> checked(const RawAssignments& raw) {
  std::vector<Assignment> assignments;
  for (const auto& [name, value, function, device] : raw) {
    assignments.push_back(Assignment::checked(name, value, function, device));
  }
  check_runnable(assignments);
  return assignments;
}

/// If the profile or a value is invalid, nothing changes.
void configure(const RawAssignments& raw, const std::optional<std::string>& profile, bool from_command_line) {
  const std::vector<Assignment> assignments = checked(raw);
  if (profile) SettingsStore::shared().load(read_profile(*profile));
  SettingsStore::shared().assign(assignments, from_command_line ? Origin::command_line : Origin::program);
  LivePolicy::shared().catch_up();
}

void load_environment() {
  const std::vector<Assignment> assignments = assignments_from_environment();
  const char* profile = std::getenv("JITSCOPE_PROFILE");
  // One that was named on the command line comes first.
  if (profile != nullptr && *profile != '\0' && !SettingsStore::shared().profile()) {
    try {
      SettingsStore::shared().load(read_profile(profile));
    } catch (const UserError& error) {
      throw UserError(std::string("in the environment variable JITSCOPE_PROFILE: ") + error.what());
    }
  }
  SettingsStore::shared().assign(assignments, Origin::environment);
}

/// What the profile and all other settings have asked for, in any scope.
std::vector<std::pair<std::string, std::string>> values_asked_for() {
  std::vector<std::pair<std::string, std::string>> values;
  for (const auto& [each, origin] : SettingsStore::shared().changes()) {
    values.emplace_back(each.name, each.value);
  }
  if (const std::shared_ptr<const Profile> profile = SettingsStore::shared().profile()) {
    for (const Profile::Function& function : profile->functions) {
      for (const Assignment& each : function.advice.settings) values.emplace_back(each.name, each.value);
    }
  }
  return values;
}

/// A profile that was written by hand has no hardware, and names only the exceptions.
void touch_only_what_was_tuned() {
  const SettingsStore& store = SettingsStore::shared();
  const auto is_the_profiles = [](const SettingChange& change) { return change.origin == Origin::profile; };
  touch_only_the_profiled(store.profile() && !store.profile()->hardware.empty() &&
                          std::ranges::all_of(store.changes(), is_the_profiles));
}

std::vector<py::bytes> profile_notices(const std::string& remedy) {
  const std::shared_ptr<const Profile> profile = SettingsStore::shared().profile();
  if (!profile || is_free_threaded) return {};
  const std::vector<std::string> notices = LivePolicy::shared().profile_use().notices(*profile, remedy);
  return {notices.begin(), notices.end()};
}

Dispatcher& dispatcher_for(py::handle function) {
  if (PyMethod_Check(function.ptr())) function = PyMethod_GET_FUNCTION(function.ptr());
  Dispatcher* dispatcher = dispatcher_of(function.ptr());
  if (dispatcher == nullptr) dispatcher = dispatcher_at_rest(function.ptr());
  if (dispatcher == nullptr) {
    throw py::type_error("expected a function decorated with jitscope.jit, not " +
                         to_utf8(py::repr(function)));
  }
  return *dispatcher;
}

std::string explain_with_loops(py::handle function) {
  if (is_free_threaded) return Reason(Why::free_threaded).text() + "\n";
  std::string text = explain(dispatcher_for(function).unit());
  const JittedLoops* loops = dispatcher_for(function).loops();
  for (LoopDispatcher* loop : loops == nullptr ? std::vector<LoopDispatcher*>() : loops->dispatchers()) {
    loop->end_batch();
    text += "\n" + explain(loop->unit());
  }
  return text;
}

FunctionStats stats_of_function(py::handle function) {
  if (!is_free_threaded) return stats_of(dispatcher_for(function).unit());
  FunctionStats uncounted;
  uncounted.name = to_utf8(py::str(py::getattr(function, "__qualname__", function)));
  uncounted.reason = Reason(Why::free_threaded).text() + ", and calls are not counted";
  return uncounted;
}

py::dict stats_as_dict(py::handle function) {
  py::dict fields;
  const FunctionStats stats = stats_of_function(function);
  for_each_field(stats, [&](const char* name, const auto& field) { fields[name] = field; });
  return fields;
}

py::list describe_settings() {
  py::list rows;
  for (const SettingInfo& setting : setting_table()) {
    rows.append(py::make_tuple(setting.name, setting.format({}), setting.meaning));
  }
  return rows;
}

/// A message may quote a path that is not UTF-8, on which pybind11's own translation fails.
void bind_error(py::module_& module) {
  static const py::handle type = py::exception<UserError>(module, "Error", PyExc_ValueError).release();
  type.attr("__module__") = "jitscope";
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          if (thrown) std::rethrow_exception(thrown);
        } catch (const UserError& error) {
          py::set_error(type, py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace"));
        }
      });
}

void prepare_for_tensors() {
  if (is_free_threaded) py::module_::import("jitscope._free_threading").attr("need_gil")();
  numpy();
}

void bind_tensors(py::module_& module) {
  module.attr("TensorBase") = tensor_base_type();
  module.def("register_tensors", [](const py::type& tensor, const py::type& row_tensor) {
    tensor_classes = {reinterpret_cast<PyTypeObject*>(tensor.inc_ref().ptr()),
                      reinterpret_cast<PyTypeObject*>(row_tensor.inc_ref().ptr())};
  });
  module.def("wrap", [](py::handle payload) -> py::object {
    prepare_for_tensors();
    return can_be_payload(payload.ptr()) ? new_tensor(payload) : py::none();
  });
  module.def("home_of", [](py::handle payload) { return home_of(payload.ptr()).name(); });
  module.def("upload", [](py::handle array, const std::string& device) {
    prepare_for_tensors();
    if (!PyArray_CheckExact(array.ptr())) throw py::type_error("only an array can be uploaded");
    const py::object copy = owned(PyArray_NewCopy(as_array(array), NPY_KEEPORDER));
    make_resident(copy, Device::named(device));
    mirror_of(copy.ptr())->bring_to_device();
    return new_tensor(copy);
  });
  module.def("wait_for", [](const std::string& device) { wait_for(Device::named(device)); });
  module.def("check_setting", [](const std::string& name, const std::string& value) {
    return checked({{name, value, "", ""}})[0].value;
  });
  module.def("enter_autocast", [](const std::string& precision) {
    Settings settings;
    Assignment::checked("precision", precision).apply_to(settings);
    enter_autocast(settings.precision);
  });
  module.def("leave_autocast", leave_autocast);
  module.def("count_op_kernels", [] { return KernelCache::shared().size(); });
}

void bind_sampler(py::module_& module) {
  py::class_<Sampler, std::shared_ptr<Sampler>>(module, "Sampler")
      .def(py::init(&Sampler::start), Locked())
      .def("stop", &Sampler::stop, Locked())
      .def("name_thread", [](Sampler& sampler, ThreadId thread, const py::str& name) {
        sampler.name_thread(thread, to_utf8(name));
      });
  module.def("watch_arrays", array_memory::watch_numpy, Locked());
  module.def("note_user_file",
             [](const py::str& file) { FrameDirectory::shared().note_user_file(to_utf8(file)); });
  module.def("note_library_folder",
             [](const py::str& folder) { FrameDirectory::shared().note_library_folder(to_utf8(folder)); });
  module.def("offer_cell_source", [](const py::str& file) { offer_cell_source(to_utf8(file)); });
}

}  // namespace

/// Loading it turns the interpreter lock on; see `need_gil`.
PYBIND11_MODULE(_with_gil, module) { module.doc() = "Needs the GIL."; }

PYBIND11_MODULE(_engine, module, py::mod_gil_not_used()) {
  note_package_folders();
  module.attr("version") = JITSCOPE_VERSION;
  bind_error(module);

  module.def("jit", [](py::handle callable, const RawAssignments& own) {
    return owned(new_jit_function(callable.ptr(), checked(own)));
  });
  module.def("jit_like", [](py::handle lender, py::handle function) {
    return owned(new_jit_function_like(lender.ptr(), function.ptr()));
  });
  module.def("is_jitted", [](py::handle object) { return is_jit_function(object.ptr()); });
  module.def("stats", stats_as_dict);
  module.def("explain", explain_with_loops);
  module.def("adopt_functions", adopt_functions);
  module.def("adopt_existing", adopt_existing);
  module.def("hook_running_frames", [] {
    if (!is_free_threaded) hook_running_frames();
  });
  module.def("touch_only_what_was_tuned", touch_only_what_was_tuned, Locked());
  module.def("touch_all", [] { touch_only_the_profiled(false); }, Locked());
  module.def("run_as_outermost", run_as_outermost);
  module.def("inject_clock", [](uintptr_t address) {
    injected_clock = reinterpret_cast<int64_t (*)()>(address);  // NOLINT(performance-no-int-to-ptr)
  });
  module.def("stop_compiling", [] {
    ticker::stop();
    CompileQueue::shared().shut_down();
  });
  module.def("look_for_loops", look_for_loops);
  module.def("resume_looking_for_loops", resume_looking_for_loops);

  module.def("load_environment", load_environment, Locked());
  module.def("configure", configure, Locked());
  module.def("values_asked_for", values_asked_for);
  module.def("profile_notices", profile_notices, Locked());
  module.def("describe_settings", describe_settings);
  module.def("captured_numpy_names", captured_numpy_names);
  module.def("called_names", called_names);
  module.def("drawing_names", drawing_names);
  bind_tensors(module);

  py::enum_<Mark>(module, "Mark")
      .value("varies", Mark::varies)
      .value("varies_in_length", Mark::varies_in_length)
      .value("constant", Mark::constant);
  py::class_<Marker>(module, "Marker", py::is_final())
      .def(py::init<py::object, Mark>())
      .def_readonly("value", &Marker::value)
      .def("__reduce__",
           [](const Marker& marker) {
             const py::module_ package = py::module_::import("jitscope");
             if (marker.mark == Mark::constant) {
               return py::make_tuple(package.attr("const"), py::tuple(py::make_tuple(marker.value)));
             }
             return py::make_tuple(
                 package.attr("mutable"),
                 py::tuple(py::make_tuple(marker.value, marker.mark == Mark::varies_in_length)));
           })
      .def("__repr__", [](const Marker& marker) {
        return py::str("jitscope.{}({!r})")
            .format(marker.mark == Mark::constant ? "const" : "mutable", marker.value);
      });
  bind_sampler(module);
  bind_storage(module);
}
