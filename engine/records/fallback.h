#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "engine/reasons/reason.h"

namespace jitscope {

/// A reason, and the line that it is about.
struct Fallback {
  enum class Kind : uint8_t {
    cpython,    ///< It ran in CPython instead of as a graph.
    host,       ///< A device left it to the host.
    precision,  ///< Mixed precision did not reach it.
  };

  std::string file;
  int line = 0;
  Reason reason;
  Kind kind = Kind::cpython;

  /// Its reason, behind "model.py:41: " if it has a file.
  [[nodiscard]] Reason located() const;
  auto operator<=>(const Fallback&) const = default;
};

std::string_view name_of(Fallback::Kind kind);
Fallback::Kind fallback_kind_named(std::string_view name);

constexpr std::string_view side_exit_kind(bool is_callback) {
  return is_callback ? "callback" : "graph break";
}

/// A place where compiled code hands over to Python.
struct SideExit {
  /// Python only gives a value; anything else is a graph break.
  bool is_callback = false;
  /// Python runs the rest of the function, not one instruction.
  bool is_final = false;
  Fallback place;
};

/// Orders side exits so that two for one line and reason are the same, whether or not they are final.
struct BySideExitPlace {
  bool operator()(const SideExit& left, const SideExit& right) const {
    return std::tie(left.is_callback, left.place) < std::tie(right.is_callback, right.place);
  }
};

/// A visit to Python that takes longer is nearly all work, and next to none of it the trip.
inline constexpr int64_t long_visit_ns = 50'000;

/// Totals so far.
struct SideExitTaken {
  SideExit exit;
  int64_t count = 0;
  /// From leaving compiled code until entering it again, or returning.
  int64_t total_ns = 0;

  [[nodiscard]] std::string_view remedy() const;
};

}  // namespace jitscope
