#pragma once

#include <memory>
#include <unordered_map>

#include "engine/python/capture/flow/single_op.h"
#include "engine/python/eager/op.h"
#include "engine/python/eager/op_ledger.h"
#include "engine/python/execution/compiled_graph.h"
#include "engine/python/guards/guarded_list.h"

namespace jitscope::python {

/// The compiled code of one op, for the calls that pass its guards; or else the reason why they have none.
struct OpKernel : CompiledGraph {
  using CompiledGraph::CompiledGraph;

  const Op* op = nullptr;
  OpBackend backend = OpBackend::native;
  const Reason* refusal = nullptr;
  /// The arrays that it converts for promotion.
  int casts = 0;
  uint64_t last_used = 0;
};

/// The kernels of single ops. A key narrows the search to a few, and their guards decide. The interpreter
/// lock protects it.
class KernelCache {
 public:
  static constexpr size_t most_kernels = 1024;
  /// Further calls with such a key go to NumPy, or a number that is part of the code would compile forever.
  static constexpr size_t most_for_one_key = 32;

  static KernelCache& shared();

  /// Compiles at a miss. Null if the key has too many. The slots are left as having passed the guards.
  std::shared_ptr<OpKernel> kernel_for(const Op& op, uint64_t key, Slots& slots, OpCounts& counts);
  void forget(uint64_t key, const OpKernel* kernel);
  [[nodiscard]] size_t size() const { return size_; }

 private:
  using Shelf = GuardedList<OpKernel>;

  void add(uint64_t key, std::shared_ptr<OpKernel> kernel);
  void evict_least_recent();

  /// Shared, because another thread may take a shelf away while a guard allocates.
  std::unordered_map<uint64_t, std::shared_ptr<Shelf>> shelves_;
  size_t size_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace jitscope::python
