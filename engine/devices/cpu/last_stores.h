#pragma once

#include <map>
#include <vector>

#include "engine/devices/cpu/lanes.h"
#include "engine/kernel/schedule.h"

namespace jitscope::cpu {

/// Keeps the last item that control code stored to a buffer in a register, for recurrences such as
/// `y[i] = f(y[i - 1])`. Through memory, each step would wait about ten cycles for the one before.
///
/// A load compares addresses as it runs, so the guess at which loads will match can cost only time.
class LastStores {
 public:
  /// Call it where the function begins.
  LastStores(Lanes& lanes, const Schedule& schedule);

  llvm::Value* load(const Access& access, llvm::Value* address);
  void store(const Access& access, llvm::Value* address, llvm::Value* value);
  /// For when a kernel or another thread may have written.
  void forget_all();

 private:
  struct Last {
    DType dtype = DType::float64;
    llvm::AllocaInst* address = nullptr;
    llvm::AllocaInst* value = nullptr;
    /// The offsets of the loads that probably read it.
    std::vector<Size> readers;
  };

  void forget(const Last& last);

  Lanes& lanes_;
  std::map<BufferId, Last> lasts_;
};

}  // namespace jitscope::cpu
