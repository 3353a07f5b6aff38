#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "engine/records/ids.h"

namespace jitscope {

struct Sampled {
  EntryId entry = 0;
  uint8_t size_class = 0;
  Side side = Side::eager;
  int64_t duration_ns = 0;
};

/// A verdict on the calls of one entry, device and size class.
struct Decided {
  enum class Basis : uint8_t { samples, profile };

  EntryId entry = 0;
  Side side = Side::eager;
  /// Medians; 0 if unknown.
  int64_t graph_ns = 0;
  int64_t eager_ns = 0;
  double adj_coef = 0;
  bool eager_contains_compiled = false;
  std::string device;
  uint8_t size_class = 0;
  Basis basis = Basis::samples;

  [[nodiscard]] int64_t median_ns(Side of) const { return of == Side::graph ? graph_ns : eager_ns; }
};

constexpr std::string_view name_of(Decided::Basis basis) {
  return basis == Decided::Basis::samples ? "samples" : "profile";
}

/// The rule behind every verdict.
constexpr Side faster_side(int64_t graph_ns, int64_t eager_ns, double adj_coef) {
  return static_cast<double>(graph_ns) * (1 + adj_coef) > static_cast<double>(eager_ns) ? Side::eager
                                                                                        : Side::graph;
}

struct Evicted {
  EntryId entry = 0;
  /// The name of a limit, or "command".
  std::string cause;
  int64_t hits = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  /// A wider entry had taken over its calls.
  bool was_covered = false;
  /// Why it went rather than another, in words.
  std::string choice;
};

/// What the policy reports as it goes.
using Decision = std::variant<Sampled, Decided, Evicted>;

}  // namespace jitscope
