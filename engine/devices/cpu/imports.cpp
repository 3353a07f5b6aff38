#include "engine/devices/cpu/imports.h"

#include <llvm/IR/Constants.h>

namespace jitscope::cpu {
namespace {

constexpr llvm::StringLiteral address_prefix = "address.";

}  // namespace

llvm::Constant* import_of(llvm::Module& module, const void* address) {
  if (address == nullptr) {
    return llvm::ConstantPointerNull::get(llvm::PointerType::get(module.getContext(), 0));
  }
  const std::string name = address_prefix.str() + std::to_string(reinterpret_cast<uintptr_t>(address));
  return module.getOrInsertGlobal(name, llvm::Type::getInt8Ty(module.getContext()));
}

std::vector<Import> take_imports(llvm::Module& module) {
  std::vector<Import> imports;
  for (llvm::GlobalVariable& global : module.globals()) {
    llvm::StringRef rest = global.getName();
    uint64_t address = 0;
    if (!rest.consume_front(address_prefix) || rest.getAsInteger(10, address)) continue;
    imports.push_back({"import." + std::to_string(imports.size()), address});
    global.setName(imports.back().name);
  }
  return imports;
}

}  // namespace jitscope::cpu
