#pragma once

#include <string>
#include <string_view>

namespace llvm {
class MemoryBuffer;
}

namespace jitscope::cpu {

/// The instructions of that function in an object file.
std::string text_of_function(const llvm::MemoryBuffer& object, std::string_view name);
/// See Backend::disassemble.
std::string disassemble(std::string_view machine_code);

}  // namespace jitscope::cpu
