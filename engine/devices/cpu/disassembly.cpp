#include "engine/devices/cpu/disassembly.h"

#include <fmt/format.h>
#include <llvm-c/Disassembler.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <array>
#include <vector>

namespace jitscope::cpu {

std::string text_of_function(const llvm::MemoryBuffer& object, std::string_view name) {
  using llvm::expectedToOptional;
  const auto file =
      expectedToOptional(llvm::object::ObjectFile::createELFObjectFile(object.getMemBufferRef()));
  if (!file) return "";
  for (const llvm::object::ELFSymbolRef symbol :
       llvm::cast<llvm::object::ELFObjectFileBase>(**file).symbols()) {
    if (expectedToOptional(symbol.getName()) != llvm::StringRef(name)) continue;
    const llvm::StringRef text = llvm::cantFail(llvm::cantFail(symbol.getSection())->getContents());
    return text.substr(llvm::cantFail(symbol.getValue()), symbol.getSize()).str();
  }
  return "";
}

std::string disassemble(std::string_view machine_code) {
  [[maybe_unused]] static const bool has_failed = llvm::InitializeNativeTargetDisassembler();
  const std::unique_ptr<void, decltype(&LLVMDisasmDispose)> context(
      LLVMCreateDisasmCPU(llvm::sys::getProcessTriple().c_str(), llvm::sys::getHostCPUName().str().c_str(),
                          nullptr, 0, nullptr, nullptr),
      LLVMDisasmDispose);
  if (!context) return "";
  // The other variant puts the destination first, as the processors' manuals do.
  LLVMSetDisasmOptions(context.get(), LLVMDisassembler_Option_AsmPrinterVariant);
  std::vector<uint8_t> bytes(machine_code.begin(), machine_code.end());
  std::string text;
  std::array<char, 256> line{};
  for (size_t offset = 0; offset < bytes.size();) {
    const size_t length = LLVMDisasmInstruction(context.get(), &bytes[offset], bytes.size() - offset, offset,
                                                line.data(), line.size());
    std::string instruction = length == 0 ? " ?" : line.data();
    std::ranges::replace(instruction, '\t', ' ');
    offset += std::max<size_t>(length, 1);
    // A jump is printed as a distance, and its reader wants the place.
    const auto [mnemonic, operand] = llvm::StringRef(instruction).trim().split(' ');
    if (int64_t distance = 0; mnemonic.starts_with("j") && !operand.getAsInteger(10, distance)) {
      instruction = fmt::format(" {} {}", mnemonic.str(), static_cast<int64_t>(offset) + distance);
    }
    text += fmt::format("{:>5}:{}\n", offset - std::max<size_t>(length, 1), instruction);
  }
  return text;
}

}  // namespace jitscope::cpu
