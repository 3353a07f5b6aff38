#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/devices/cuda/api.h"

namespace jitscope::cuda {

/// Kernels that were compiled together. It loads when the first is asked for.
class Module {
 public:
  Module(const Gpu& gpu, std::string image) : gpu_(gpu), image_(std::move(image)) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// The GPU's context must be current.
  Handle function(size_t number);
  [[nodiscard]] size_t bytes() const { return image_.size(); }

 private:
  const Gpu& gpu_;
  std::string image_;
  Handle loaded_ = nullptr;
};

struct CompiledKernel {
  std::shared_ptr<Module> module;
  size_t number = 0;
};

/// NVRTC for one GPU. A kernel is compiled once while anything holds it, and modules are kept on disk.
class Compiler {
 public:
  /// Throws UserError if this NVRTC has no target for a GPU of that compute capability.
  Compiler(const Gpu& gpu, int capability);

  /// One for each KernelSource::text.
  std::vector<CompiledKernel> compile(const std::vector<std::string>& texts);
  [[nodiscard]] const std::string& version() const { return version_; }

 private:
  [[nodiscard]] std::string image_of(const std::string& kernels) const;
  [[nodiscard]] std::string run_nvrtc(const std::string& source) const;

  const Gpu& gpu_;
  std::string version_;
  /// For a GPU that is newer than NVRTC, which the driver then compiles for.
  bool gives_ptx_ = false;
  std::vector<std::string> options_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::pair<std::weak_ptr<Module>, size_t>> known_;
};

}  // namespace jitscope::cuda
