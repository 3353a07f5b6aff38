#include "engine/devices/cuda/cuda.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/devices/cuda/program.h"
#include "engine/kernel/parallel_scan.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace cuda {
namespace {

Reason refusal_of(const Statement& statement) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::matmul) {
    return is_inexact(statement.result.dtype) ? Reason() : Why::cublas_integers;
  }
  if (statement.primitive == Primitive::library && statement.function.math_name.empty()) {
    return Why::cuda_no_loop;
  }
  if (statement.result.is_indirect && statement.kind == Kind::in_order && !statement.extents.empty()) {
    return Why::cuda_scatter;
  }
  const bool keeps_order =
      (statement.kind == Kind::in_order && !may_scan_in_stretches(statement)) ||
      (statement.kind == Kind::reduce && !may_reorder(statement.reduction, statement.result.dtype));
  return keeps_order && is_mostly_serial(statement) ? Why::cuda_serial : Reason();
}

Gpu open_gpu(const Api& api, int device) {
  Gpu gpu{api};
  api.check(api.retain_context(&gpu.context, device), "opening the GPU");
  const InContext context(gpu);
  api.check(api.create_stream(&gpu.stream, non_blocking_stream), "opening the GPU");
  api.check(api.create_stream(&gpu.capture_stream, non_blocking_stream), "opening the GPU");
  return gpu;
}

int capability_of(const Api& api, int device) {
  int major = 0;
  int minor = 0;
  api.check(api.device_attribute(&major, capability_major, device), "asking about the GPU");
  api.check(api.device_attribute(&minor, capability_minor, device), "asking about the GPU");
  return 10 * major + minor;
}

class CudaDriver final : public Driver {
 public:
  CudaDriver(const Api& api, int number, int device)
      : api_(api), gpu_(open_gpu(api, device)), compiler_(gpu_, capability_of(api, device)), blas_(gpu_) {
    std::array<char, 256> model{};
    size_t bytes = 0;
    int version = 0;
    std::array<int, 2> blas{};
    api.check(api.device_name(model.data(), model.size() - 1, device), "asking about the GPU");
    api.check(api.device_memory(&bytes, device), "asking about the GPU");
    api.driver_version(&version);
    api.blas_property(major_version, blas.data());
    api.blas_property(minor_version, &blas[1]);
    info_ = {.device = {Device::Kind::cuda, static_cast<uint8_t>(number)},
             .model = model.data(),
             .memory_bytes = static_cast<int64_t>(bytes),
             .libraries = {{"CUDA driver", fmt::format("{}.{}", version / 1000, version % 1000 / 10)},
                           {"NVRTC", compiler_.version()},
                           {"cuBLAS", fmt::format("{}.{}", blas[0], blas[1])}}};
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] DeviceStyle style() const override { return {DeviceStyle::Fusion::all, refusal_of}; }

  std::unique_ptr<DeviceProgram> compile(const Schedule& schedule, bool any_size) override {
    return std::make_unique<CudaProgram>(gpu_, compiler_, blas_, schedule, any_size);
  }

  DeviceAddress allocate(size_t bytes) override { return allocate_with(api_.allocate, bytes); }
  void* allocate_pinned(size_t bytes) override { return allocate_with(api_.allocate_pinned, bytes); }
  void release(DeviceAddress block) override { call("freeing memory", api_.release, block); }

  void upload(DeviceAddress to, const void* pinned, size_t bytes) override {
    call("copying to the GPU", api_.upload, to, pinned, bytes, gpu_.stream);
  }
  void download(void* pinned, DeviceAddress from, size_t bytes) override {
    call("copying from the GPU", api_.download, pinned, from, bytes, gpu_.stream);
  }
  void wait() override { call(waiting, api_.wait_for_stream, gpu_.stream); }

  Event create_event() override {
    Handle event = nullptr;
    call("making an event", api_.create_event, &event, 0U);
    return event;
  }
  void record(Event event) override { call("recording an event", api_.record_event, event, gpu_.stream); }
  void wait_for(Event event) override { call(waiting, api_.wait_for_event, event); }
  int64_t elapsed_ns(Event start, Event end) override {
    float milliseconds = 0;
    call("reading its clock", api_.elapsed_ms, &milliseconds, start, end);
    return std::llround(static_cast<double>(milliseconds) * 1e6);
  }

 private:
  static constexpr const char* waiting = "waiting for the GPU; any work since the last wait may be the cause";

  template <class Function, class... Arguments>
  void call(const char* doing, Function function, Arguments... arguments) const {
    const InContext context(gpu_);
    api_.check(function(arguments...), doing);
  }

  template <class Memory>
  Memory allocate_with(int (*function)(Memory*, size_t), size_t bytes) const {
    const InContext context(gpu_);
    Memory memory{};
    const int status = function(&memory, bytes);
    if (status == out_of_memory) return {};
    api_.check(status, "allocating memory");
    return memory;
  }

  const Api& api_;
  Gpu gpu_;
  Compiler compiler_;
  Blas blas_;
  DeviceInfo info_;
};

class CudaVendor final : public Vendor {
 public:
  CudaVendor() { api_.check(api_.device_count(&count_), "counting GPUs"); }

  [[nodiscard]] int device_count() const override { return count_; }

  std::unique_ptr<Driver> open(int number) override {
    int device = 0;
    api_.check(api_.get_device(&device, number), "opening the GPU");
    return std::make_unique<CudaDriver>(api_, number, device);
  }

 private:
  Api api_ = Api::load();
  int count_ = 0;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Vendor> load_cuda() { return std::make_unique<cuda::CudaVendor>(); }

}  // namespace jitscope
