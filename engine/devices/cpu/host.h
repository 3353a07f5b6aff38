#pragma once

#include <cstddef>
#include <string_view>

#include "engine/core/dtype.h"

namespace jitscope::cpu {

/// The vector unit of this machine, and glibc's vector math functions for it.
class Host {
 public:
  Host();

  [[nodiscard]] unsigned vector_bytes() const { return vector_bytes_; }
  /// The version of a C math function that takes whole vectors, or null if there is none.
  [[nodiscard]] void* vector_function(std::string_view name, DType dtype, size_t arguments) const;

 private:
  unsigned vector_bytes_ = 16;
  void* libmvec_ = nullptr;
};

}  // namespace jitscope::cpu
