#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>

#include "engine/core/scalar.h"
#include "engine/devices/cpu/host.h"

namespace jitscope::cpu {

/// A bool takes a byte there.
constexpr DType in_memory(DType dtype) { return dtype == DType::boolean ? DType::uint8 : dtype; }

/// Builds IR for values of `width` lanes; a width of 1 means plain scalars. In registers, bools are i1, and a
/// float16 or a complex number is an integer that holds its bits.
///
/// Only the first `active` lanes hold items. The rest repeat lane 0, so they raise no errors of their own.
class Lanes {
 public:
  Lanes(llvm::Function& function, const Host& host_machine);

  llvm::IRBuilder<> ir;
  const Host& host;
  unsigned width = 1;
  unsigned active = 1;

  static unsigned width_of(const llvm::Value* value);
  llvm::Type* type(DType dtype, unsigned lanes);
  llvm::Value* constant(Scalar value);
  /// `like` gives the width.
  llvm::Value* number(DType dtype, double value, const llvm::Value* like);
  llvm::Value* address_of(const void* pointer);

  /// Repeats a scalar across `lanes`; leaves a vector as it is.
  llvm::Value* spread(llvm::Value* value, unsigned lanes);
  /// Lanes `first` to `first + count` as a vector of `lanes`, padded with lane `first`.
  llvm::Value* take(llvm::Value* vector, unsigned first, unsigned count, unsigned lanes);
  /// An integer with a bit for each active lane of a mask.
  llvm::Value* bits_of(llvm::Value* mask);

  /// `stride` is the bytes from one lane's item to the next. A stride of 0 loads a scalar.
  llvm::Value* load(llvm::Value* address, DType dtype, int64_t stride);
  void store(llvm::Value* value, llvm::Value* address, DType dtype, int64_t stride);
  llvm::AllocaInst* variable(llvm::Type* held);

  llvm::Value* read(llvm::AllocaInst* variable) {
    return ir.CreateLoad(variable->getAllocatedType(), variable);
  }
  /// Calls a function of this process.
  llvm::Value* call(const void* function, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

  void emit_if(llvm::Value* condition, const std::function<void()>& body, bool is_rare = false);
  /// Counts from `begin` while below `end`.
  void emit_for(llvm::Value* begin, llvm::Value* end, int64_t step,
                const std::function<void(llvm::Value*)>& body);
  /// The same, but it ends after an iteration whose `body` gives true. Null is false.
  void emit_for_until(llvm::Value* begin, llvm::Value* end, int64_t step,
                      const std::function<llvm::Value*(llvm::Value*)>& body);

  /// The body goes out of line. It may end its last block itself.
  void emit_rarely(llvm::Value* condition, const std::function<void()>& body);
  /// Goes on in a new block, unless the condition holds, which is rare.
  void leave_if(llvm::Value* condition, llvm::BasicBlock* target);
  llvm::BasicBlock* new_block();

 private:
  llvm::Value* load_interleaved(llvm::Value* address, DType dtype, unsigned step);
  llvm::Value* lane_address(llvm::Value* address, int64_t stride, unsigned lane);
};

}  // namespace jitscope::cpu
