#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/devices/interface/driver.h"

/// The parts of CUDA 12 and 13 that we call. Each row is our name, the header's name, the suffix of the
/// symbol behind that, and the parameters; all give a status. A bare name often has an older ABI.
// clang-format off
#define JITSCOPE_CUDA_DRIVER_FUNCTIONS(X) \
  X(init, cuInit, , (unsigned)) \
  X(driver_version, cuDriverGetVersion, , (int*)) \
  X(error_name, cuGetErrorName, , (int, const char**)) \
  X(device_count, cuDeviceGetCount, , (int*)) \
  X(get_device, cuDeviceGet, , (int*, int)) \
  X(device_name, cuDeviceGetName, , (char*, int, int)) \
  X(device_memory, cuDeviceTotalMem, _v2, (size_t*, int)) \
  X(device_attribute, cuDeviceGetAttribute, , (int*, int, int)) \
  X(retain_context, cuDevicePrimaryCtxRetain, , (Handle*, int)) \
  X(push_context, cuCtxPushCurrent, _v2, (Handle)) \
  X(pop_context, cuCtxPopCurrent, _v2, (Handle*)) \
  X(allocate, cuMemAlloc, _v2, (DeviceAddress*, size_t)) \
  X(release, cuMemFree, _v2, (DeviceAddress)) \
  X(allocate_pinned, cuMemAllocHost, _v2, (void**, size_t)) \
  X(upload, cuMemcpyHtoDAsync, _v2, (DeviceAddress, const void*, size_t, Handle)) \
  X(download, cuMemcpyDtoHAsync, _v2, (void*, DeviceAddress, size_t, Handle)) \
  X(create_stream, cuStreamCreate, , (Handle*, unsigned)) \
  X(wait_for_stream, cuStreamSynchronize, , (Handle)) \
  X(create_event, cuEventCreate, , (Handle*, unsigned)) \
  X(record_event, cuEventRecord, , (Handle, Handle)) \
  X(wait_for_event, cuEventSynchronize, , (Handle)) \
  X(elapsed_ms, cuEventElapsedTime, , (float*, Handle, Handle)) \
  X(load_module, cuModuleLoadData, , (Handle*, const void*)) \
  X(unload_module, cuModuleUnload, , (Handle)) \
  X(get_function, cuModuleGetFunction, , (Handle*, Handle, const char*)) \
  X(launch, cuLaunchKernel, , \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**)) \
  X(begin_capture, cuStreamBeginCapture, _v2, (Handle, int)) \
  X(end_capture, cuStreamEndCapture, , (Handle, Handle*)) \
  X(instantiate, cuGraphInstantiateWithFlags, , (Handle*, Handle, unsigned long long)) \
  X(destroy_graph, cuGraphDestroy, , (Handle)) \
  X(launch_graph, cuGraphLaunch, , (Handle, Handle)) \
  X(destroy_instance, cuGraphExecDestroy, , (Handle))

#define JITSCOPE_NVRTC_FUNCTIONS(X) \
  X(nvrtc_version, nvrtcVersion, , (int*, int*)) \
  X(count_architectures, nvrtcGetNumSupportedArchs, , (int*)) \
  X(get_architectures, nvrtcGetSupportedArchs, , (int*)) \
  X(create_program, nvrtcCreateProgram, , \
    (Handle*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(compile_program, nvrtcCompileProgram, , (Handle, int, const char* const*)) \
  X(destroy_program, nvrtcDestroyProgram, , (Handle*)) \
  X(log_size, nvrtcGetProgramLogSize, , (Handle, size_t*)) \
  X(get_log, nvrtcGetProgramLog, , (Handle, char*)) \
  X(cubin_size, nvrtcGetCUBINSize, , (Handle, size_t*)) \
  X(get_cubin, nvrtcGetCUBIN, , (Handle, char*)) \
  X(ptx_size, nvrtcGetPTXSize, , (Handle, size_t*)) \
  X(get_ptx, nvrtcGetPTX, , (Handle, char*))

#define JITSCOPE_CUBLAS_FUNCTIONS(X) \
  X(blas_property, cublasGetProperty, , (int, int*)) \
  X(create_blas, cublasCreate, _v2, (Handle*)) \
  X(set_blas_stream, cublasSetStream, _v2, (Handle, Handle)) \
  X(set_blas_workspace, cublasSetWorkspace, _v2, (Handle, void*, size_t)) \
  X(set_blas_math, cublasSetMathMode, , (Handle, int)) \
  X(multiply, cublasGemmStridedBatchedEx, , \
    (Handle, int, int, int, int, int, const void*, const void*, int, int, long long, const void*, int, int, \
     long long, const void*, void*, int, int, long long, int, int, int))

/// Our name, the header's, and the value.
#define JITSCOPE_CUDA_CONSTANTS(X) \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(stub_library, CUDA_ERROR_STUB_LIBRARY, 34) \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100) \
  X(driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803) \
  X(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(non_blocking_stream, CU_STREAM_NON_BLOCKING, 1) \
  X(thread_local_capture, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1) \
  X(major_version, MAJOR_VERSION, 0) \
  X(minor_version, MINOR_VERSION, 1) \
  X(blas_out_of_memory, CUBLAS_STATUS_ALLOC_FAILED, 3) \
  X(blas_not_supported, CUBLAS_STATUS_NOT_SUPPORTED, 15) \
  X(not_transposed, CUBLAS_OP_N, 0) \
  X(transposed, CUBLAS_OP_T, 1) \
  X(full_precision_sums, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16) \
  X(in_float32, CUBLAS_COMPUTE_32F, 68) \
  X(in_float64, CUBLAS_COMPUTE_64F, 70) \
  X(default_algorithm, CUBLAS_GEMM_DEFAULT, -1) \
  X(of_float16, CUDA_R_16F, 2) \
  X(of_float32, CUDA_R_32F, 0) \
  X(of_float64, CUDA_R_64F, 1) \
  X(of_complex64, CUDA_C_32F, 4) \
  X(of_complex128, CUDA_C_64F, 5)
// clang-format on

namespace jitscope::cuda {

using Handle = void*;

#define JITSCOPE_DEFINE(name, theirs, value) inline constexpr int name = (value);
JITSCOPE_CUDA_CONSTANTS(JITSCOPE_DEFINE)
#undef JITSCOPE_DEFINE

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration.
#define JITSCOPE_DECLARE(name, theirs, suffix, parameters) int(*name) parameters = nullptr;
  JITSCOPE_CUDA_DRIVER_FUNCTIONS(JITSCOPE_DECLARE)
  JITSCOPE_NVRTC_FUNCTIONS(JITSCOPE_DECLARE)
  JITSCOPE_CUBLAS_FUNCTIONS(JITSCOPE_DECLARE)
#undef JITSCOPE_DECLARE

  /// Finds the libraries and starts the driver. Throws UserError, saying what is missing and the mend.
  static Api load();

  /// For a status of the driver. Throws DeviceError, saying what it was doing, unless that is success.
  void check(int status, const char* doing) const;
  /// The same, but a lack of memory is a std::bad_alloc, which the runtime may be able to mend.
  void check_launch(int status, const char* doing) const;
};

/// One GPU, as all parts of the back end share it.
struct Gpu {
  const Api& api;
  Handle context = nullptr;
  Handle stream = nullptr;
  /// Captures have a stream of their own, since another thread may wait for the first meanwhile.
  Handle capture_stream = nullptr;
};

/// Makes the GPU's context this thread's while it lives, and then gives back that of any other library.
class InContext {
 public:
  explicit InContext(const Gpu& gpu) : api_(gpu.api), status_(api_.push_context(gpu.context)) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    Handle ours = nullptr;
    if (status_ == 0) api_.pop_context(&ours);
  }

 private:
  const Api& api_;
  /// After a failure here, the next call fails too, and reports it.
  int status_;
};

}  // namespace jitscope::cuda
