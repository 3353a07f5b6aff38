#include "engine/devices/cpu/scalar_passes.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Scalar.h>

namespace jitscope::cpu {
namespace {

/// `0 <= i && i < n` is one comparison without signs, once `n` is at least 0.
void join_range_tests(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Value* index = nullptr;
    llvm::Value* extent = nullptr;
    const auto is_not_before = m_SpecificICmp(llvm::CmpInst::ICMP_SLE, m_Zero(), m_Value(index));
    const auto is_not_after = m_SpecificICmp(llvm::CmpInst::ICMP_SLT, m_Deferred(index), m_Value(extent));
    if (!match(&each, m_And(is_not_before, is_not_after))) continue;
    llvm::IRBuilder<> ir(&each);
    llvm::Value* end = llvm::isa<llvm::Constant>(extent) && match(extent, m_NonNegative())
                           ? extent
                           : ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, extent,
                                                      llvm::Constant::getNullValue(extent->getType()));
    each.replaceAllUsesWith(ir.CreateICmpULT(index, end));
    each.eraseFromParent();
  }
}

/// Whether it comes from the iteration before, and not through memory.
bool is_carried(const llvm::Value* value, int depth = 4) {
  const auto* step = llvm::dyn_cast<llvm::Instruction>(value);
  if (step == nullptr || llvm::isa<llvm::LoadInst>(step) || depth == 0) return false;
  return llvm::isa<llvm::PHINode>(step) ||
         llvm::any_of(step->operands(), [&](const llvm::Use& each) { return is_carried(each, depth - 1); });
}

/// In `min(a, b, c)` on integers, the one that the iteration before has just computed goes last. The next
/// iteration then waits for one comparison, and not for two.
template <class Match>
void put_carried_last(llvm::Instruction& each, llvm::Intrinsic::ID extreme, Match extreme_of) {
  using namespace llvm::PatternMatch;
  std::array<llvm::Value*, 3> items{};
  const auto inner = extreme_of(m_Value(items[0]), m_Value(items[1]));
  if (!match(&each, extreme_of(inner, m_Value(items[2])))) return;
  if (is_carried(items[2]) || is_carried(items[0]) == is_carried(items[1])) return;
  if (is_carried(items[0])) std::swap(items[0], items[1]);
  llvm::IRBuilder<> ir(&each);
  each.replaceAllUsesWith(
      ir.CreateBinaryIntrinsic(extreme, ir.CreateBinaryIntrinsic(extreme, items[0], items[2]), items[1]));
}

void shorten_recurrences(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& each : llvm::instructions(function)) {
    put_carried_last(each, llvm::Intrinsic::smin, [](auto x, auto y) { return m_c_SMin(x, y); });
    put_carried_last(each, llvm::Intrinsic::smax, [](auto x, auto y) { return m_c_SMax(x, y); });
  }
}

}  // namespace

void simplify_scalar_code(llvm::Module& module, llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) join_range_tests(function);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.run(module);
  for (llvm::Function& function : module) shorten_recurrences(function);
}

}  // namespace jitscope::cpu
