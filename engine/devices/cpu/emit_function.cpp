#include "engine/devices/cpu/emit_function.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "engine/devices/cpu/strict_ops.h"

namespace jitscope::cpu {
namespace {

void keep_variables_in_registers(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable != nullptr && llvm::isAllocaPromotable(variable)) variables.push_back(variable);
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(variables, dominators);
}

/// Offsets of 0 and factors of 1 are a fifth of all instructions, and dearer for the selector to remove.
void simplify_integers(llvm::Function& function) {
  const llvm::SimplifyQuery query(function.getDataLayout());
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    const bool is_arithmetic = each.isBinaryOp() && each.getType()->isIntegerTy();
    if (!is_arithmetic && !llvm::isa<llvm::GetElementPtrInst>(each)) continue;
    llvm::Value* simpler = llvm::simplifyInstruction(&each, query);
    if (simpler == nullptr) continue;
    each.replaceAllUsesWith(simpler);
    each.eraseFromParent();
  }
}

}  // namespace

void emit_function(llvm::Module& module, const std::string& name, llvm::Type* result, size_t pointers,
                   const Host& host, const std::function<void(llvm::Function&)>& fill) {
  const std::vector<llvm::Type*> parameters(pointers, llvm::PointerType::get(module.getContext(), 0));
  auto* signature = llvm::FunctionType::get(result, parameters, false);
  auto* function = llvm::Function::Create(signature, llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  // Without these, LLVM would widen our pairs of 256-bit registers to 512 bits on hosts that slow down for
  // it.
  function->addFnAttr("prefer-vector-width", std::to_string(8 * host.vector_bytes()));
  function->addFnAttr("min-legal-vector-width", std::to_string(8 * host.vector_bytes()));
  fill(*function);
  keep_variables_in_registers(*function);
  simplify_integers(*function);
  fit_strict_ops_to_registers(*function, host.vector_bytes());
}

llvm::Value* emit_size(llvm::IRBuilder<>& ir, const Size& size,
                       const std::function<llvm::Value*(Size::Symbol)>& read_symbol) {
  llvm::Value* sum = ir.getInt64(size.constant_term());
  for (const Size::Term& term : size.terms()) {
    llvm::Value* part = ir.getInt64(term.coefficient);
    for (const Size::Symbol factor : term.factors) part = ir.CreateMul(read_symbol(factor), part);
    sum = ir.CreateAdd(part, sum);
  }
  return sum;
}

}  // namespace jitscope::cpu
