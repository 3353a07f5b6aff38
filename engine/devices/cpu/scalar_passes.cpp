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

}  // namespace

void simplify_scalar_code(llvm::Module& module, llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) join_range_tests(function);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.run(module);
}

}  // namespace jitscope::cpu
