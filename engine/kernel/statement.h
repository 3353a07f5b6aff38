#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/access.h"
#include "engine/reasons/reason.h"

namespace jitscope {

struct Operand {
  enum class Kind : uint8_t {
    memory,
    constant,
    position,  ///< The int64 that `access` would give as an address.
  };

  Kind kind = Kind::memory;
  Access access;
  Scalar constant;

  static Operand of(Scalar value, size_t loops);
};

/// What stands in for the loops of a sparse statement. Only its result has a stride, along `height`.
enum SparseExtent : uint8_t { sparse_count, sparse_height, sparse_width, sparse_factor_height };

/// One op, spelled out as a loop nest over memory. Views have dissolved into the accesses.
struct Statement {
  enum class Kind : uint8_t {
    map,
    reduce,
    in_order,  ///< A map whose iterations depend on each other. It never fuses.
    matmul,    ///< Its last three loops are rows, columns and the summed axis. It never fuses.
    sparse,    ///< See op::AddSparse and SparseExtent. It never fuses.
    clear,     ///< Zeroes a whole buffer without touching pages that are still untouched. It never fuses.
  };

  Kind kind = Kind::map;
  Extents extents;
  /// For each loop, whether its iterations are combined into one result.
  std::vector<bool> reduced;
  Primitive primitive = Primitive::copy;
  Reduction reduction = Reduction::sum;
  FoldOrder order;
  LibraryFunction function;
  op::AddSparse sparse;
  std::vector<Operand> operands;
  Access result;
  SiteId site = 0;
  bool can_warn = false;
  /// It writes memory that is older than its block, which Python would see if it had to redo the block.
  bool is_visible_store = false;
  /// What the graph's node wrote, wherever `result` has been pointed since.
  BufferId origin = 0;
  /// If not empty, why the device leaves it to the host. It never fuses.
  Reason refusal;

  /// The depth of the outermost reduced loop; the number of loops if there is none.
  [[nodiscard]] size_t first_reduced_loop() const;
  /// The depth from which every loop is reduced, so that a register can accumulate.
  [[nodiscard]] size_t first_register_loop() const;
  /// The result first, then the operands that are in memory.
  [[nodiscard]] std::vector<const Access*> memory_accesses() const;
  [[nodiscard]] std::vector<Access*> memory_accesses();
  void erase_loop(size_t depth);
  [[nodiscard]] bool may_fuse() const {
    return (kind == Kind::map || kind == Kind::reduce) && refusal.empty();
  }
  /// The scalars that its sizes are made of.
  [[nodiscard]] std::vector<BufferId> symbols() const;
  /// A rough guide for scheduling, never shown as a time.
  [[nodiscard]] double estimated_ns_per_item() const;
  [[nodiscard]] double estimated_ns() const;
};

/// How a device with many threads runs a loop. A team is a group of threads that can wait for each other.
enum class Spread : uint8_t {
  serial,
  teams,  ///< Each team takes other iterations.
  lanes,  ///< Each thread of a team does.
};

/// A statement, or a loop that several share. At depth `d`, the loop is loop `d` of each.
struct Nest {
  std::optional<Statement> statement;
  Size extent = 1;
  std::vector<Nest> body;
  Spread spread = Spread::serial;
  /// Of a launch with `n` slices, each team takes every `n`th stretch of this loop.
  bool is_sliced = false;

  /// At least one loop, around that body.
  static Nest of_loops(const Extents& extents, std::vector<Nest> body);
  /// The statement in loops of its own, from `depth` inward.
  static Nest around(Statement statement, size_t depth);
  [[nodiscard]] bool is_loop() const { return !statement; }
  /// This loop, and then each that is the whole body of the last.
  [[nodiscard]] std::vector<Nest*> outer_loops();
};

/// In the order in which they first run.
std::vector<Statement*> statements_in(std::vector<Nest>& nests);

}  // namespace jitscope
