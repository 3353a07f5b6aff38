#include "engine/devices/cpu/host.h"

#include <dlfcn.h>

#include <algorithm>
#include <string>

namespace jitscope::cpu {

Host::Host() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) vector_bytes_ = 32;
  // Processors from before this extension lower their clock for 512-bit work.
  if (__builtin_cpu_supports("avx512vbmi2")) vector_bytes_ = 64;
  has_fma_ = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  converts_float16_ = __builtin_cpu_supports("f16c");
  libmvec_ = dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
#endif
}

Host Host::at_full_width() const {
  Host widened = *this;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) widened.vector_bytes_ = 64;
#endif
  return widened;
}

Host Host::tuned(unsigned vector_bytes, unsigned unrolling) const {
  Host changed = *this;
  if (vector_bytes != 0) changed.vector_bytes_ = std::min(vector_bytes, at_full_width().vector_bytes_);
  changed.unrolling_ = unrolling;
  return changed;
}

void* Host::vector_function(std::string_view name, DType dtype, size_t arguments, unsigned bytes) const {
  if (libmvec_ == nullptr || name.empty()) return nullptr;
  if (dtype == DType::float16) dtype = DType::float32;
  // The x86-64 vector function ABI: instruction set, unmasked, lanes, then a "v" for each vector argument.
  std::string symbol = bytes == 16 ? "_ZGVbN" : (bytes == 32 ? "_ZGVdN" : "_ZGVeN");
  symbol += std::to_string(bytes / item_bytes(dtype)) + std::string(arguments, 'v') + "_";
  symbol += name;
  if (dtype == DType::float32) symbol += 'f';
  return dlsym(libmvec_, symbol.c_str());
}

}  // namespace jitscope::cpu
