#pragma once

#include <cstdint>
#include <string_view>

namespace jitscope {

/// These count from 1 within a process; 0 means none.
using FunctionId = uint32_t;
using EntryId = uint32_t;
using SchemaId = uint32_t;
/// A place in the order in which the policy took its inputs.
using Tick = int64_t;

enum class Side : uint8_t { eager, graph };

constexpr std::string_view name_of(Side side) { return side == Side::graph ? "graph" : "eager"; }
constexpr Side opposite_of(Side side) { return side == Side::graph ? Side::eager : Side::graph; }

/// Anything but "graph" is eager.
constexpr Side side_named(std::string_view name) { return name == "graph" ? Side::graph : Side::eager; }

/// One thing for each side.
template <class Thing>
struct BySide {
  Thing eager{};
  Thing graph{};

  Thing& operator[](Side side) { return side == Side::graph ? graph : eager; }
  const Thing& operator[](Side side) const { return side == Side::graph ? graph : eager; }
};

}  // namespace jitscope
