#pragma once

#include <string>
#include <vector>

#include "engine/kernel/schedule.h"

namespace jitscope::cuda {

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
  /// A thread takes `width` iterations at a time, and the steps come in whole tiles.
  struct Loop {
    Size extent;
    int64_t width = 1;
    int64_t tile = 1;
    /// How many teams share it.
    Size slices = 1;

    /// Of one team. `symbols` may be null if its sizes are constants.
    [[nodiscard]] int64_t steps(char* const* symbols) const {
      const int64_t items = width * tile * slices.evaluate(symbols);
      return (extent.evaluate(symbols) + items - 1) / items * tile;
    }
  };

  /// From the parameter list on, so that kernels with one text can share their code.
  std::string text;
  std::vector<Parameter> parameters;
  std::vector<Loop> team_loops;
  std::vector<Loop> lane_loops;
  int64_t shared_bytes_per_team = 0;
  /// 0 if the launch chooses it.
  int64_t team_size = 0;

  [[nodiscard]] int64_t count_teams(char* const* symbols) const;
  [[nodiscard]] int64_t most_lane_steps(char* const* symbols) const;
};

/// Throws Unsupported if it would need more than a GPU has.
KernelSource emit_kernel(const Kernel& kernel, const Schedule& schedule, bool any_size);

}  // namespace jitscope::cuda
