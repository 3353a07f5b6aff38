#pragma once

#include <cstddef>
#include <cstdint>

#include <algorithm>
#include "engine/core/device.h"
#include "engine/records/ids.h"

namespace jitscope {

/// See size_class_of.
inline constexpr size_t size_classes = 64;

/// Each entry that a function holds has its own bit in Call::failure_mask. All later ones share this.
inline constexpr uint8_t last_mask_bit = 31;

/// A call of a function, or a batch of iterations of a loop.
struct Call {
  enum Flag : uint16_t {
    ran_graph = 1,
    hit = 2,
    miss = 4,
    sample = 8,              ///< Its time counts towards a verdict.
    contains_compiled = 16,  ///< Ran eagerly, but something that it called ran a graph.
    raised = 32,
    recursive = 64,  ///< Made inside another call of the same function.
    sent_to_graph = 128,
    to_be_timed = 256,
    looked_up = 512,  ///< Guards were tried.
    began_in_compile = 1024,
    disturbed = 2048,       ///< A compile ran meanwhile, or the graph was not whole: its time says little.
    child_learning = 4096,  ///< A call inside it was on its way to a verdict.
    unawaited = 8192,       ///< It left work on its device, or no iteration ended: it gives no time.
    batch = 16384,
    followed_tensor = 32768,  ///< It ran on a tensor's device instead of the function's.
  };
  /// What the policy sets; the rest is its input.
  static constexpr uint16_t decisions = sample | sent_to_graph | to_be_timed | followed_tensor;

  int64_t start_ns = 0;
  /// All that the caller waited.
  int64_t duration_ns = 0;
  /// The part spent capturing and compiling before the function ran.
  int64_t overhead_ns = 0;
  /// The part spent in recorded calls that it made.
  int64_t children_ns = 0;
  Tick begin_tick = 0;
  Tick end_tick = 0;
  FunctionId function = 0;
  FunctionId parent = 0;
  EntryId entry = 0;
  /// Its signature is a schema, with a value for each of the schema's columns. Whoever holds the call holds
  /// those.
  SchemaId schema = 0;
  uint32_t first_value = 0;
  uint8_t value_count = 0;
  uint8_t size_class = 0;
  uint16_t flags = 0;
  /// The bit of each entry whose guards failed.
  uint32_t failure_mask = 0;
  /// How many recorded calls it was made inside.
  uint16_t depth = 0;
  /// The function's, or where that is the CPU, that of a tensor among the arguments.
  Device device;
  /// Each counts as a call. Only a batch can have another number than 1.
  uint32_t iterations = 1;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] Side side() const { return has(ran_graph) ? Side::graph : Side::eager; }
  [[nodiscard]] int64_t run_ns() const { return duration_ns - overhead_ns; }
  /// Of one iteration.
  [[nodiscard]] int64_t each_ns() const { return share_of_each(run_ns()); }
  [[nodiscard]] int64_t share_of_each(int64_t all_ns) const {
    return iterations <= 1 ? all_ns : std::max<int64_t>(1, all_ns / iterations);
  }
  [[nodiscard]] int64_t end_ns() const { return start_ns + duration_ns; }
  bool operator==(const Call&) const = default;
};

}  // namespace jitscope
