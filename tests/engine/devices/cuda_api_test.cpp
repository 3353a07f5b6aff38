// Holds the loader's prototypes and constants against the toolkit's headers, where those are installed.

#include <gtest/gtest.h>

#ifdef JITSCOPE_HAS_CUDA_HEADERS

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <string>
#include <type_traits>

#include "engine/devices/cuda/api.h"

namespace jitscope::cuda {
namespace {

/// All that the calling convention knows of a type. Our handles are `void*`, and our enums `int`.
template <class Type>
std::string abi_of() {
  if constexpr (std::is_pointer_v<Type>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<Type>>;
    if constexpr (std::is_class_v<Target> || std::is_void_v<Target>) {
      return "handle";
    } else {
      return abi_of<Target>() + "*";
    }
  } else {
    return (std::is_floating_point_v<Type> ? "float" : "int") + std::to_string(8 * sizeof(Type));
  }
}

template <class Result, class... Parameters>
std::string abi_of(Result (* /*function*/)(Parameters...)) {
  return abi_of<Result>() + "(" + ((abi_of<Parameters>() + ",") + ...) + ")";
}

/// Picks the C function where the header also has a C++ wrapper of its name.
struct Exported {
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                  const void*, const void*, cudaDataType, int, long long, const void*,
                                  cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                  long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  static Gemm of(Gemm function);
  template <class Function>
  static Function* of(Function* function);
};

#define SPELLED(name) #name
#define SYMBOL_OF(name) std::string(SPELLED(name))

TEST(CudaApi, PrototypesAndSymbolsAreThoseOfTheHeaders) {
#define COMPARE(name, theirs, suffix, parameters)                                                            \
  EXPECT_EQ(abi_of(Api().name), abi_of(static_cast<decltype(Exported::of(&(theirs)))>(nullptr))) << #theirs; \
  EXPECT_EQ(SYMBOL_OF(theirs), #theirs + (#theirs == kept_bare ? versioned : #suffix));
  // Its `_v2` exists only from 12.8, and has the same parameters.
  const std::string kept_bare = "cuEventElapsedTime";
  const std::string versioned = CUDA_VERSION >= 13000 ? "_v2" : "";
  JITSCOPE_CUDA_DRIVER_FUNCTIONS(COMPARE)
  JITSCOPE_NVRTC_FUNCTIONS(COMPARE)
  JITSCOPE_CUBLAS_FUNCTIONS(COMPARE)
#undef COMPARE
}

TEST(CudaApi, ConstantsAreThoseOfTheHeaders) {
#define COMPARE(name, theirs, value) EXPECT_EQ(name, static_cast<int>(theirs)) << #theirs;
  JITSCOPE_CUDA_CONSTANTS(COMPARE)
#undef COMPARE
}

}  // namespace
}  // namespace jitscope::cuda

#else

TEST(CudaApi, PrototypesAndSymbolsAreThoseOfTheHeaders) {
  GTEST_SKIP() << "the CUDA Toolkit is not installed";
}

#endif
