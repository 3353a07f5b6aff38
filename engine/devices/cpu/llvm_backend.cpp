#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/TargetSelect.h>

#include "engine/core/disk_cache.h"
#include "engine/core/errors.h"
#include "engine/devices/cpu/emit_control.h"
#include "engine/devices/cpu/emit_kernel.h"
#include "engine/devices/cpu/imports.h"

namespace jitscope::cpu {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw Unsupported("LLVM failed: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

constexpr const char* control_name = "control";

std::string kernel_name(size_t index) { return "kernel" + std::to_string(index); }

class LinkedProgram final : public Program {
 public:
  explicit LinkedProgram(orc::JITDylib& library) : library_(library) {}
  LinkedProgram(const LinkedProgram&) = delete;
  LinkedProgram& operator=(const LinkedProgram&) = delete;
  ~LinkedProgram() override { llvm::consumeError(library_.getExecutionSession().removeJITDylib(library_)); }

  void link(orc::ObjectLinkingLayer& linker, std::unique_ptr<llvm::MemoryBuffer> object,
            const std::vector<Import>& imports, size_t kernels, bool has_control) {
    orc::ExecutionSession& session = library_.getExecutionSession();
    orc::SymbolMap addresses;
    for (const auto& [name, address] : imports) {
      addresses[session.intern(name)] = {orc::ExecutorAddr(address), llvm::JITSymbolFlags::Exported};
    }
    if (!addresses.empty()) check(library_.define(orc::absoluteSymbols(std::move(addresses))));
    // For memset, and for rounding on processors that have no instruction for it.
    library_.addGenerator(checked(orc::EPCDynamicLibrarySearchGenerator::GetForTargetProcess(session)));
    code_bytes_ = object->getBufferSize();
    check(linker.add(library_, std::move(object)));
    if (has_control) {
      control_ = checked(session.lookup({&library_}, control_name)).getAddress().toPtr<ControlFunction>();
    }
    for (size_t index = 0; index < kernels; ++index) {
      functions_.push_back(
          checked(session.lookup({&library_}, kernel_name(index))).getAddress().toPtr<KernelFunction>());
    }
  }

  void launch(size_t kernel, const KernelCall& call) const override { functions_[kernel](&call); }
  int64_t control(ControlCall& call) const override { return control_(&call); }
  [[nodiscard]] size_t code_bytes() const override { return code_bytes_; }

 private:
  orc::JITDylib& library_;
  std::vector<KernelFunction> functions_;
  ControlFunction control_ = nullptr;
  size_t code_bytes_ = 0;
};

/// Raise it when `host_machine` changes, so that code from the disk cache does not outlive its options.
constexpr int target_options_version = 1;

std::unique_ptr<llvm::TargetMachine> host_machine() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder builder = checked(orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return checked(builder.createTargetMachine());
}

/// The emitter writes the loops as they should run, so LLVM only selects instructions and allocates
/// registers.
class LlvmBackend final : public Backend {
 public:
  LlvmBackend()
      : machine_(host_machine()),
        session_(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_) {}

  std::unique_ptr<Program> compile(const Schedule& schedule, Variant variant) override {
    const std::vector<Kernel>& kernels = schedule.kernels;
    const bool has_control = variant == Variant::fast && schedule.needs_control_code();
    llvm::LLVMContext context;
    llvm::Module module("graph", context);
    module.setDataLayout(machine_->createDataLayout());
    module.setTargetTriple(machine_->getTargetTriple().str());
    for (size_t index = 0; index < kernels.size(); ++index) {
      emit_kernel(module, kernel_name(index), kernels[index], variant, host_);
    }

    if (has_control) emit_control(module, control_name, schedule, host_);
    const std::vector<Import> imports = take_imports(module);
    auto program = std::make_unique<LinkedProgram>(session_.createBareJITDylib(std::to_string(++programs_)));
    program->link(linker_, object_for(module), imports, kernels.size(), has_control);
    return program;
  }

 private:
  /// Of all that decides the machine code.
  [[nodiscard]] std::string digest_of(const llvm::Module& module) const {
    std::string source;
    llvm::raw_string_ostream stream(source);
    stream << target_options_version << ' ' << LLVM_VERSION_STRING << ' ' << machine_->getTargetCPU() << ' '
           << machine_->getTargetFeatureString() << '\n';
    llvm::WriteBitcodeToFile(module, stream);
    return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(source)), true);
  }

  std::unique_ptr<llvm::MemoryBuffer> object_for(llvm::Module& module) {
    // LLVM aborts the process on malformed IR, so it must never see any.
    std::string faults;
    llvm::raw_string_ostream stream(faults);
    if (llvm::verifyModule(module, &stream)) throw InternalError("malformed LLVM IR: " + faults);
    const std::string digest = digest_of(module);
    if (const std::optional<std::string> kept = cache_.load(digest)) {
      return llvm::MemoryBuffer::getMemBufferCopy(*kept);
    }
    std::unique_ptr<llvm::MemoryBuffer> object = checked(orc::SimpleCompiler(*machine_)(module));
    cache_.store(digest, object->getBuffer());
    return object;
  }

  DiskCache cache_ = DiskCache::of_this_user();
  Host host_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  uint64_t programs_ = 0;
};

}  // namespace
}  // namespace jitscope::cpu

/// The module's only exported symbol. The backend lives as long as the process.
extern "C" [[gnu::visibility("default")]] jitscope::Backend* jitscope_create_cpu_backend() {
  return new jitscope::cpu::LlvmBackend();
}
