#pragma once

#include <cstddef>
#include <string_view>

#include "engine/core/dtype.h"

namespace jitscope::cpu {

/// The vector unit of this machine, and glibc's vector math functions for it.
class Host {
 public:
  Host();

  /// With 512-bit vectors even where they lower the clock.
  [[nodiscard]] Host at_full_width() const;
  /// With vectors of that size, if it has them, and loops that take that many times as much in a step.
  [[nodiscard]] Host tuned(unsigned vector_bytes, unsigned unrolling) const;
  [[nodiscard]] unsigned vector_bytes() const { return vector_bytes_; }
  [[nodiscard]] unsigned unrolling() const { return unrolling_; }
  [[nodiscard]] bool has_fma() const { return has_fma_; }
  [[nodiscard]] bool converts_float16() const { return converts_float16_; }
  /// The version of a C math function that takes vectors of `bytes`, or null if there is none. For float16 it
  /// is that of float32.
  [[nodiscard]] void* vector_function(std::string_view name, DType dtype, size_t arguments,
                                      unsigned bytes) const;

 private:
  unsigned vector_bytes_ = 16;
  unsigned unrolling_ = 1;
  bool has_fma_ = true;
  bool converts_float16_ = true;
  void* libmvec_ = nullptr;
};

}  // namespace jitscope::cpu
