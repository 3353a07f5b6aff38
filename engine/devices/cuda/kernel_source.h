#pragma once

#include <string>
#include <vector>

#include "engine/kernel/schedule.h"

namespace jitscope::cuda {

inline constexpr int most_threads_in_a_block = 256;

/// A kernel as CUDA C++, and how to launch it. Every parameter is 8 bytes; the first two are the number of
/// teams and the logarithm of their size.
struct KernelSource {
  struct Parameter {
    enum class Kind : uint8_t {
      address,
      size,    ///< Or the bits of a constant.
      number,  ///< A word of a buffer that is passed by value.
    };

    Kind kind = Kind::size;
    Size size;
    BufferId buffer = 0;
    int word = 0;
  };
  /// A thread takes `width` iterations at a time.
  struct Loop {
    Size extent;
    int64_t width = 1;
  };

  /// From the parameter list on, so that kernels with one text can share their code.
  std::string text;
  std::vector<Parameter> parameters;
  std::vector<Loop> team_loops;
  std::vector<Loop> lane_loops;
  int64_t shared_bytes_per_team = 0;
};

/// Throws Unsupported if it would need more than a GPU has.
KernelSource emit_kernel(const Kernel& kernel, const Schedule& schedule, bool any_size);

}  // namespace jitscope::cuda
