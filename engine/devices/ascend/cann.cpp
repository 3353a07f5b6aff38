#include "engine/devices/ascend/cann.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "engine/core/errors.h"
#include "engine/devices/interface/driver.h"
#include "engine/reasons/why.h"

namespace jitscope::ascend {
namespace {

/// Each ends in a slash, except the loader's own search, which is first: another library in the process
/// would find that copy too.
std::vector<std::string> runtime_folders() {
  std::vector<std::string> folders{""};
  for (const char* variable : {"ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') folders.push_back(fmt::format("{}/lib64/", root));
  }
  folders.emplace_back("/usr/local/Ascend/cann/lib64/");
  folders.emplace_back("/usr/local/Ascend/ascend-toolkit/latest/lib64/");
  return folders;
}

SharedLibrary load_runtime() {
  std::string failure;
  for (const std::string& folder : runtime_folders()) {
    for (const char* name : {"libacl_rt.so", "libascendcl.so"}) {
      SharedLibrary library = SharedLibrary::first_of({folder + name});
      if (library.find("aclInit") != nullptr) return library;
      if (failure.empty()) failure = library.failure();
    }
  }
  if (!failure.empty()) {
    throw UserError(fmt::format(
        "CANN's runtime does not load ({}); install the NPU driver, and source CANN's set_env.sh", failure));
  }
  throw UserError(
      "CANN's runtime (libacl_rt.so or libascendcl.so) was not found; install the CANN toolkit, and source "
      "its set_env.sh or set ASCEND_HOME_PATH");
}

SharedLibrary load_beside(const SharedLibrary& runtime, const std::string& name) {
  return SharedLibrary::first_of({runtime.path().replace_filename(name), name});
}

[[noreturn]] void report_missing(std::string_view names, const std::string& failure) {
  throw UserError(fmt::format(
      "CANN's {} {}; install the toolkit and its operator package for this chip, and source set_env.sh",
      names, failure.empty() ? "was not found" : fmt::format("does not load ({})", failure)));
}

/// CANN does not support its one old library and its newer split ones in the same process.
std::vector<SharedLibrary> load_operators(const SharedLibrary& runtime) {
  std::string failure;
  if (dlopen("libopapi.so", RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
    const SharedLibrary math = load_beside(runtime, "libopapi_math.so");
    if (math) return {math, load_beside(runtime, "libopapi_nn.so")};
    failure = math.failure();
  }
  const SharedLibrary whole = load_beside(runtime, "libopapi.so");
  if (!whole) report_missing("libopapi_math.so or libopapi.so", failure.empty() ? whole.failure() : failure);
  return {whole};
}

template <class Function>
void bind_if_present(const SharedLibrary& library, Function*& function, const std::string& name) {
  function = reinterpret_cast<Function*>(library.find(name));
}

}  // namespace

Cann::Cann() {
  const SharedLibrary runtime = load_runtime();
  bind_runtime(runtime);
  initialise(runtime);
  const SharedLibrary descriptors = load_beside(runtime, "libnnopbase.so");
  if (!descriptors) report_missing("libnnopbase.so", descriptors.failure());
  bind_descriptors(descriptors);
  operator_libraries_ = load_operators(runtime);
}

void Cann::bind_runtime(const SharedLibrary& runtime) {
  runtime.bind(recent_error_, "aclGetRecentErrMsg");
  runtime.bind(chip_name, "aclrtGetSocName");
  runtime.bind(memory_info, "aclrtGetMemInfo");
  runtime.bind(set_device, "aclrtSetDevice");
  runtime.bind(get_context, "aclrtGetCurrentContext");
  runtime.bind(set_context, "aclrtSetCurrentContext");
  runtime.bind(create_stream, "aclrtCreateStream");
  runtime.bind(destroy_stream, "aclrtDestroyStream");
  runtime.bind(wait_for_stream, "aclrtSynchronizeStream");
  runtime.bind(create_event, "aclrtCreateEventExWithFlag");
  runtime.bind(record_event, "aclrtRecordEvent");
  runtime.bind(wait_for_event, "aclrtSynchronizeEvent");
  runtime.bind(elapsed_time, "aclrtEventElapsedTime");
  runtime.bind(allocate, "aclrtMalloc");
  runtime.bind(release, "aclrtFree");
  runtime.bind(allocate_pinned, "aclrtMallocHost");
  runtime.bind(copy, "aclrtMemcpyAsync");
  bind_if_present(runtime, version_text, "aclsysGetVersionStr");
  bind_if_present(runtime, package_version, "aclsysGetCANNVersion");
  bind_if_present(runtime, overflow_mode, "aclrtGetDeviceSatMode");
  bind_if_present(runtime, begin_capture, "aclmdlRICaptureBegin");
  bind_if_present(runtime, end_capture, "aclmdlRICaptureEnd");
  bind_if_present(runtime, launch_graph, "aclmdlRIExecuteAsync");
  bind_if_present(runtime, destroy_graph, "aclmdlRIDestroy");
}

void Cann::bind_descriptors(const SharedLibrary& descriptors) {
  descriptors.bind(create_tensor, "aclCreateTensor");
  descriptors.bind(create_scalar, "aclCreateScalar");
  descriptors.bind(create_integers, "aclCreateIntArray");
  descriptors.bind(destroy_tensor, "aclDestroyTensor");
  descriptors.bind(destroy_scalar, "aclDestroyScalar");
  descriptors.bind(destroy_integers, "aclDestroyIntArray");
  bind_if_present(descriptors, make_repeatable, "aclSetAclOpExecutorRepeatable");
  bind_if_present(descriptors, destroy_executor, "aclDestroyAclOpExecutor");
  bind_if_present(descriptors, take_over_cache_keys, "InitPTACacheThreadLocal");
  bind_if_present(descriptors, give_back_cache_keys, "UnInitPTACacheThreadLocal");
}

/// With no driver installed, CANN's stand-in libraries may load all the same.
void Cann::initialise(const SharedLibrary& runtime) {
  Status (*init)(const char* configuration) = nullptr;
  Status (*count_devices)(uint32_t* count) = nullptr;
  runtime.bind(init, "aclInit");
  runtime.bind(count_devices, "aclrtGetDeviceCount");
  const Status started = init(nullptr);
  if (started != status::success && started != status::already_initialised) {
    throw UserError(
        fmt::format("aclInit failed with {}; check the NPU driver with `npu-smi info`", describe(started)));
  }
  const Status counted = count_devices(&device_count);
  if (counted != status::success || device_count == 0) {
    throw UserError(fmt::format(
        "CANN finds no NPU{}; check the driver with `npu-smi info`, and ASCEND_RT_VISIBLE_DEVICES",
        counted == status::success ? "" : fmt::format(" ({})", describe(counted))));
  }
}

std::string Cann::describe(Status status) const {
  const char* said = recent_error_();
  std::string_view text = said == nullptr ? "" : said;
  // A traceback of CANN's own source follows the first line.
  text = text.substr(0, text.find_first_of("\r\n"));
  return fmt::format("code {}{}{}", status, text.empty() ? "" : ": ", text);
}

void Cann::check(Status status, std::string_view call) const {
  if (status == status::success) return;
  const bool lacks_kernels =
      status == status::operator_path_missing || status == status::kernel_package_missing;
  throw DeviceError(fmt::format(
      "{} failed with {}{}", call, describe(status),
      lacks_kernels ? "; install CANN's operator package for this chip, and source set_env.sh" : ""));
}

Operator Cann::find_operator(std::string_view name) const {
  const std::scoped_lock lock(operators_mutex_);
  const auto [place, is_new] = operators_.try_emplace(name);
  Operator& found = place->second;
  const auto is_complete = [&] { return found.prepare != nullptr && found.launch != nullptr; };
  for (const SharedLibrary& library : operator_libraries_) {
    if (!is_new || is_complete()) break;
    found.prepare = library.find(fmt::format("aclnn{}GetWorkspaceSize", name));
    bind_if_present(library, found.launch, fmt::format("aclnn{}", name));
  }
  if (!is_complete()) throw Unsupported(Why::ascend_old_cann, name);
  return found;
}

bool Cann::has_capture() const {
  return begin_capture != nullptr && end_capture != nullptr && launch_graph != nullptr &&
         destroy_graph != nullptr;
}

ContextScope::ContextScope(const Cann& cann, Handle context) : cann_(cann) {
  Handle current = nullptr;
  if (cann.get_context(&current) != status::success) {
    cann.forget_error();
    current = nullptr;
  }
  if (current == context) return;
  displaced_ = current;
  if (context != nullptr) cann.set_context(context);
}

ContextScope::~ContextScope() {
  if (displaced_ != nullptr) cann_.set_context(displaced_);
}

UncachedScope::UncachedScope(const Cann& cann) {
  if (cann.take_over_cache_keys == nullptr || cann.give_back_cache_keys == nullptr) return;
  cann.take_over_cache_keys();
  restore_ = cann.give_back_cache_keys;
}

UncachedScope::~UncachedScope() {
  if (restore_ != nullptr) restore_();
}

}  // namespace jitscope::ascend
