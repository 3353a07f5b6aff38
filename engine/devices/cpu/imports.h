#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

/// Addresses differ from one process to the next, so code that is kept on disk holds only names for them.
namespace jitscope::cpu {

/// Stands for a function or data of this process.
llvm::Constant* import_of(llvm::Module& module, const void* address);

struct Import {
  std::string name;
  uint64_t address = 0;

  auto operator<=>(const Import&) const = default;
};

/// Numbers a finished module's imports in their order, which leaves no address in it.
std::vector<Import> take_imports(llvm::Module& module);

}  // namespace jitscope::cpu
