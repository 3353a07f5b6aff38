#include "engine/devices/cuda/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <map>
#include <tuple>

#include "engine/core/disk_cache.h"
#include "engine/core/errors.h"
#include "engine/core/hardware.h"
#include "engine/core/hash.h"
#include "engine/devices/cuda/grid.h"
#include "engine/devices/cuda/prelude.h"

namespace jitscope::cuda {

Module::~Module() {
  if (loaded_ == nullptr) return;
  const InContext context(gpu_);
  gpu_.api.unload_module(loaded_);
}

Handle Module::function(size_t number) {
  const Api& api = gpu_.api;
  if (loaded_ == nullptr) api.check_launch(api.load_module(&loaded_, image_.c_str()), "loading a kernel");
  Handle found = nullptr;
  api.check_launch(api.get_function(&found, loaded_, fmt::format("kernel_{}", number).c_str()),
                   "loading a kernel");
  return found;
}

Compiler::Compiler(const Gpu& gpu, int capability) : gpu_(gpu) {
  int major = 0;
  int minor = 0;
  int count = 0;
  gpu.api.nvrtc_version(&major, &minor);
  version_ = fmt::format("{}.{}", major, minor);
  gpu.api.count_architectures(&count);
  std::vector<int> targets(count);
  gpu.api.get_architectures(targets.data());
  std::erase_if(targets, [&](int target) { return target > capability; });
  if (targets.empty()) {
    throw UserError(
        fmt::format("NVRTC {} no longer compiles for a GPU of compute capability {}.{}; use CUDA 12",
                    version_, capability / 10, capability % 10));
  }
  // The first cubin of a generation also runs on its later GPUs. The others may be for a Tegra alone.
  const auto rank = [&](int each) { return std::tuple(each == capability, each % 10 == 0, each); };
  const int target = std::ranges::max(targets, {}, rank);
  gives_ptx_ = target != capability && target != capability / 10 * 10;
  // Division, square roots and subnormals are exact by default, but products and sums would be fused.
  options_ = {fmt::format("--gpu-architecture={}_{}", gives_ptx_ ? "compute" : "sm", target), "--fmad=false",
              "--std=c++17", "--disable-warnings", "--device-as-default-execution-space"};
}

std::string Compiler::run_nvrtc(const std::string& source) const {
  const Api& api = gpu_.api;
  Handle program = nullptr;
  if (const int status = api.create_program(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr)) {
    throw DeviceError(fmt::format("NVRTC did not take a program, and reported {}", status));
  }
  const std::unique_ptr<Handle, int (*)(Handle*)> destroyer(&program, api.destroy_program);
  const auto read = [&](int (*get_size)(Handle, size_t*), int (*get)(Handle, char*)) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    return size > 0 && get(program, bytes.data()) == 0 ? bytes : "";
  };
  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), &std::string::c_str);
  const int status = api.compile_program(program, static_cast<int>(options.size()), options.data());
  std::string image;
  if (status == 0) image = gives_ptx_ ? read(api.ptx_size, api.get_ptx) : read(api.cubin_size, api.get_cubin);
  if (!image.empty()) return image;
  constexpr size_t longest_log = 600;
  const std::string log = read(api.log_size, api.get_log);
  throw DeviceError(fmt::format("NVRTC did not compile a kernel, and reported {}: {}", status,
                                log.substr(0, std::min(log.find('\0'), longest_log))));
}

std::string Compiler::image_of(const std::string& kernels) const {
  // A file starts with all that it was made from, so a weak digest will do.
  const std::string origin =
      fmt::format("NVRTC {} {} {:x}\n{}", version_, fmt::join(options_, " "), hash_of(prelude), kernels) +
      '\0';
  const std::string digest = fmt::format("{:016x}", hash_of(origin));
  const DiskCache cache = DiskCache::of_this_user();
  if (const std::optional<std::string> kept = cache.load(digest); kept && kept->starts_with(origin)) {
    return kept->substr(origin.size());
  }
  const std::string image = run_nvrtc(fmt::format("{}\nnamespace jitscope {{\n{}}}\n", prelude, kernels));
  cache.store(digest, origin + image);
  return image;
}

std::vector<CompiledKernel> Compiler::compile(const std::vector<std::string>& texts) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string_view, CompiledKernel> found;
  std::vector<std::string_view> fresh;
  for (const std::string& text : texts) {
    const auto [place, is_first] = found.try_emplace(text);
    const auto known = known_.find(text);
    if (known != known_.end()) place->second = {known->second.first.lock(), known->second.second};
    if (is_first && !place->second.module) fresh.push_back(text);
  }
  // NVRTC works on one core, so several modules are done sooner. Each pays for the prelude again.
  constexpr size_t most_modules = 8;
  const size_t modules = std::min({fresh.size(), most_modules, static_cast<size_t>(usable_cores())});
  std::vector<std::future<std::string>> images;
  for (size_t module = 0; module < modules; ++module) {
    std::string kernels;
    for (size_t each = module; each < fresh.size(); each += modules) {
      kernels += fmt::format("extern \"C\" __global__ void __launch_bounds__({}) kernel_{}{}",
                             most_threads_in_a_block, each / modules, fresh[each]);
    }
    images.push_back(
        std::async(module == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred,
                   [this, kernels = std::move(kernels)] { return image_of(kernels); }));
  }
  if (!fresh.empty()) std::erase_if(known_, [](const auto& each) { return each.second.first.expired(); });
  for (size_t module = 0; module < modules; ++module) {
    const auto loaded = std::make_shared<Module>(gpu_, images[module].get());
    for (size_t each = module; each < fresh.size(); each += modules) {
      found[fresh[each]] = {loaded, each / modules};
      known_[std::string(fresh[each])] = {loaded, each / modules};
    }
  }
  std::vector<CompiledKernel> compiled(texts.size());
  std::ranges::transform(texts, compiled.begin(), [&](const std::string& text) { return found.at(text); });
  return compiled;
}

}  // namespace jitscope::cuda
