#include "engine/devices/cuda/api.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "engine/core/errors.h"
#include "engine/devices/interface/shared_library.h"

namespace jitscope::cuda {
namespace {

constexpr int oldest_release = 12;
constexpr int newest_release = 13;

/// The loader's own search comes first, then pip's wheels, then the toolkit.
std::vector<std::string> places_of(const std::string& file, int release, const char* wheel_of_12) {
  std::vector<std::string> places{file};
  for (const std::filesystem::path& packages : package_folders()) {
    places.push_back(packages / "nvidia" / (release == 12 ? wheel_of_12 : fmt::format("cu{}", release)) /
                     "lib" / file);
  }
  for (const char* root : {static_cast<const char*>(std::getenv("CUDA_HOME")),
                           static_cast<const char*>(std::getenv("CUDA_PATH")), "/usr/local/cuda"}) {
    if (root != nullptr) places.push_back(std::filesystem::path(root) / "lib64" / file);
  }
  return places;
}

/// Of the newest release that the driver can run.
SharedLibrary load_part(const char* stem, const char* wheel_of_12, const char* package, int driver_release) {
  const int newest = std::min(driver_release, newest_release);
  std::string failure;
  for (int release = newest; release >= oldest_release; --release) {
    SharedLibrary found =
        SharedLibrary::first_of(places_of(fmt::format("{}.so.{}", stem, release), release, wheel_of_12));
    if (found) return found;
    if (failure.empty() && !found.failure().empty()) failure = " (" + found.failure() + ")";
  }
  throw UserError(
      fmt::format("{}.so.{} did not load{}; install the CUDA Toolkit {}, or run: pip install '{}{}=={}.*'",
                  stem, newest, failure, newest, package, newest == 12 ? "-cu12" : "", newest));
}

void start_driver(const Api& api) {
  int count = 0;
  int status = api.init(0);
  if (status == 0) status = api.device_count(&count);
  if (status == stub_library) {
    throw UserError(
        "libcuda.so.1 is the toolkit's stub; install NVIDIA's driver, and take the stubs folder off "
        "LD_LIBRARY_PATH");
  }
  if (status == no_device || (status == 0 && count == 0)) {
    throw UserError("NVIDIA's driver sees no GPU; look at nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  if (status == driver_mismatch) {
    throw UserError(
        "libcuda.so.1 does not match the kernel's driver; restart the machine, or install the driver again");
  }
  api.check(status, "starting the driver");
}

}  // namespace

Api Api::load() {
  Api api;
  SharedLibrary library = SharedLibrary::first_of({"libcuda.so.1"});
  if (!library) {
    throw UserError((library.failure().empty() ? "there is no libcuda.so.1" : library.failure()) +
                    "; on a machine with an NVIDIA GPU, install its driver, 525 or later");
  }
#define JITSCOPE_BIND(name, theirs, suffix, parameters) library.bind(api.name, #theirs #suffix);
  JITSCOPE_CUDA_DRIVER_FUNCTIONS(JITSCOPE_BIND)
  start_driver(api);
  int version = 0;
  api.check(api.driver_version(&version), "asking for the driver's version");
  if (version / 1000 < oldest_release) {
    throw UserError(fmt::format("the driver only runs CUDA {}; install driver 525 or later", version / 1000));
  }
  library = load_part("libnvrtc", "cuda_nvrtc", "nvidia-cuda-nvrtc", version / 1000);
  JITSCOPE_NVRTC_FUNCTIONS(JITSCOPE_BIND)
  // NVRTC opens this by its bare name, and a wheel's has no run path.
  int major = 0;
  int minor = 0;
  api.nvrtc_version(&major, &minor);
  SharedLibrary::first_of(
      {library.path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)});
  library = load_part("libcublas", "cublas", "nvidia-cublas", version / 1000);
  JITSCOPE_CUBLAS_FUNCTIONS(JITSCOPE_BIND)
#undef JITSCOPE_BIND
  return api;
}

void Api::check(int status, const char* doing) const {
  if (status == 0) return;
  const char* name = nullptr;
  error_name(status, &name);
  throw DeviceError(fmt::format("CUDA reported {} ({}) while {}", name == nullptr ? "an unknown error" : name,
                                status, doing));
}

void Api::check_launch(int status, const char* doing) const {
  if (status == out_of_memory) throw std::bad_alloc();
  check(status, doing);
}

}  // namespace jitscope::cuda
