#pragma once

#include "engine/devices/cuda/blas.h"
#include "engine/devices/cuda/compiler.h"
#include "engine/devices/cuda/kernel_source.h"

namespace jitscope::cuda {

/// The kernels and products of one schedule. Its replays are CUDA Graphs.
class CudaProgram final : public DeviceProgram {
 public:
  CudaProgram(const Gpu& gpu, Compiler& compiler, Blas& blas, const Schedule& schedule, bool any_size);

  void launch(uint32_t task, const TaskMemory& memory) override;
  std::unique_ptr<Replay> record(std::span<const uint32_t> tasks, const TaskMemory& memory) override;
  [[nodiscard]] size_t code_bytes() const override;
  [[nodiscard]] std::string source_of(size_t kernel) const override { return sources_[kernel].text; }

 private:
  void queue(uint32_t task, const TaskMemory& memory, Handle stream);
  void queue_kernel(size_t kernel, const TaskMemory& memory, Handle stream);

  const Gpu& gpu_;
  Blas& blas_;
  const Schedule& schedule_;
  /// All by kernel.
  std::vector<KernelSource> sources_;
  std::vector<CompiledKernel> compiled_;
  std::vector<Handle> functions_;
};

}  // namespace jitscope::cuda
