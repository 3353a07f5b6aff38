#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace jitscope {

/// The choices for a CPU kernel that only a trial can make well. None changes a bit of its results.
struct KernelSchedule {
  /// Of a chunk, which is what a thread takes at a time: a quarter of the usual size, or four times that.
  enum class Chunk : uint8_t { smaller, usual, larger };
  static constexpr std::array<std::string_view, 3> chunk_names{"smaller", "usual", "larger"};
  static constexpr int most_unrolling = 4;

  /// 0 leaves it to the code generator.
  int vector_bits = 0;
  /// Innermost loops take this many times the usual items in a step.
  int unrolling = 1;
  Chunk chunk = Chunk::usual;

  bool operator==(const KernelSchedule&) const = default;

  [[nodiscard]] std::string_view chunk_name() const { return chunk_names.at(static_cast<size_t>(chunk)); }
  static std::optional<Chunk> chunk_named(std::string_view name) {
    const auto* found = std::ranges::find(chunk_names, name);
    if (found == chunk_names.end()) return std::nullopt;
    return static_cast<Chunk>(found - chunk_names.begin());
  }
  [[nodiscard]] bool is_valid() const {
    return (vector_bits == 0 || vector_bits == 256 || vector_bits == 512) &&
           (unrolling == 1 || unrolling == 2 || unrolling == most_unrolling) && chunk <= Chunk::larger;
  }
};

struct TriedSchedule {
  KernelSchedule schedule;
  /// Its time over that of the usual schedule. Nothing if it came from the disk or a profile.
  std::optional<double> ratio;
  /// It has won, and serves from now on.
  bool is_kept = false;
};

/// By a digest of the kernel and the hardware.
using KernelSchedules = std::map<std::string, KernelSchedule>;

}  // namespace jitscope
