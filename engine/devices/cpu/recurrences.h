#pragma once

#include <map>

#include "engine/devices/cpu/stretch.h"

namespace jitscope::cpu {

/// Keeps in a register the item that each iteration of a stretch stores and the next one loads, as in
/// `y[i] = f(y[i - 1])` or `c[i, j] += a[i, k]`. Unlike LastStores, it need compare no addresses.
class Recurrences {
 public:
  /// Emits the loads for that iteration, which must be in the stretch.
  Recurrences(Lanes& lanes, const Schedule& schedule, const CountedLoop& loop, Stretch& stretch,
              llvm::Value* iteration);

  [[nodiscard]] bool follows(BufferId buffer) const { return carried_.contains(buffer); }
  void begin_iteration();
  llvm::Value* load(const Access& access, llvm::Value* address);
  void store(const Access& access, llvm::Value* address, llvm::Value* value);

 private:
  struct Carried {
    std::vector<const Access*> loads;
    llvm::AllocaInst* stored = nullptr;
    /// By the iteration before.
    llvm::Value* item = nullptr;
  };

  Lanes& lanes_;
  std::map<BufferId, Carried> carried_;
};

}  // namespace jitscope::cpu
