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
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "engine/core/disk_cache.h"
#include "engine/core/errors.h"
#include "engine/devices/cpu/disassembly.h"
#include "engine/devices/cpu/emit_control.h"
#include "engine/devices/cpu/emit_kernel.h"
#include "engine/devices/cpu/imports.h"
#include "engine/devices/cpu/scalar_passes.h"
#include "engine/reasons/why.h"

namespace jitscope::cpu {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw Unsupported(Why::llvm_failed, llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

constexpr const char* function_name = "function";

/// Set in a forked child, where the session may be locked for ever.
bool is_abandoned = false;

/// A kernel or control code, in memory for as long as any program has it.
class LinkedFunction {
 public:
  explicit LinkedFunction(orc::JITDylib& library) : library_(library) {}
  LinkedFunction(const LinkedFunction&) = delete;
  LinkedFunction& operator=(const LinkedFunction&) = delete;
  ~LinkedFunction() {
    if (!is_abandoned) llvm::consumeError(library_.getExecutionSession().removeJITDylib(library_));
  }

  void link(orc::ObjectLinkingLayer& linker, std::unique_ptr<llvm::MemoryBuffer> object,
            const std::vector<Import>& imports) {
    orc::ExecutionSession& session = library_.getExecutionSession();
    orc::SymbolMap addresses;
    for (const auto& [name, address] : imports) {
      addresses[session.intern(name)] = {orc::ExecutorAddr(address), llvm::JITSymbolFlags::Exported};
    }
    if (!addresses.empty()) check(library_.define(orc::absoluteSymbols(std::move(addresses))));
    // For memset, and for rounding on processors that have no instruction for it.
    library_.addGenerator(checked(orc::EPCDynamicLibrarySearchGenerator::GetForTargetProcess(session)));
    code_bytes_ = object->getBufferSize();
    machine_code_ = text_of_function(*object, function_name);
    check(linker.add(library_, std::move(object)));
    address_ = checked(session.lookup({&library_}, function_name)).getAddress();
  }

  [[nodiscard]] orc::ExecutorAddr address() const { return address_; }
  [[nodiscard]] size_t code_bytes() const { return code_bytes_; }
  /// As it was before linking, so without addresses.
  [[nodiscard]] std::string_view machine_code() const { return machine_code_; }

 private:
  orc::JITDylib& library_;
  orc::ExecutorAddr address_;
  size_t code_bytes_ = 0;
  std::string machine_code_;
};

using SharedFunction = std::shared_ptr<const LinkedFunction>;

class LinkedProgram final : public Program {
 public:
  void add_kernel(const SharedFunction& function, std::vector<BufferId> buffers) {
    kernels_.push_back(
        {function->address().toPtr<KernelFunction>(), buffers_.emplace_back(std::move(buffers)).data()});
    machine_code_.push_back(function->machine_code());
    held_.insert(function);
  }

  void set_control(const SharedFunction& function, std::string loop_notes) {
    loop_notes_ = std::move(loop_notes);
    machine_code_of_control_ = function->machine_code();
    control_ = function->address().toPtr<ControlFunction>();
    held_.insert(function);
  }

  void launch(size_t kernel, const KernelCall& call) const override {
    kernels_[kernel].function(&call, kernels_[kernel].buffers);
  }
  int64_t control(ControlCall& call) const override {
    call.kernels = kernels_.data();
    return control_(&call);
  }
  [[nodiscard]] std::string_view machine_code(size_t kernel) const override { return machine_code_[kernel]; }
  [[nodiscard]] std::string_view machine_code_of_control() const override { return machine_code_of_control_; }
  [[nodiscard]] const std::string& loop_notes() const override { return loop_notes_; }

  /// What other programs share counts too, so that an entry's size does not depend on its neighbours.
  [[nodiscard]] size_t code_bytes() const override {
    size_t bytes = 0;
    for (const SharedFunction& function : held_) bytes += function->code_bytes();
    return bytes;
  }

 private:
  std::vector<KernelEntry> kernels_;
  std::deque<std::vector<BufferId>> buffers_;
  std::vector<std::string_view> machine_code_;
  std::string_view machine_code_of_control_;
  std::string loop_notes_;
  ControlFunction control_ = nullptr;
  std::set<SharedFunction> held_;
};

/// Raise it when `host_machine`, `skip_idle_passes` or `simplify_scalar_code` changes, so that code from the
/// disk cache does not outlive its options.
constexpr int target_options_version = 4;

/// These take a fifth of a compile, and make our code no faster. LLVM is our own copy, so nobody else
/// notices.
void skip_idle_passes() {
  constexpr std::array arguments{"jitscope", "-disable-lsr", "-disable-post-ra", "-enable-tail-merge=0",
                                 "-grow-region-complexity-budget=200"};
  llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data(), "", &llvm::nulls());
}

std::unique_ptr<llvm::TargetMachine> host_machine() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder builder = checked(orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return checked(builder.createTargetMachine());
}

/// LLVM would end a function that promises to keep every register with a `vzeroupper`, which clears half of
/// each.
void keep_whole_registers(llvm::Module& module, const llvm::TargetMachine& machine) {
  if (!machine.getTargetTriple().isX86()) return;
  for (llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::PreserveAll) continue;
    function.addFnAttr("target-features", machine.getTargetFeatureString().str() + ",-vzeroupper");
  }
}

/// The emitter writes the loops as they should run, so LLVM only selects instructions and allocates
/// registers. Control code is simplified first.
class LlvmBackend final : public Backend {
 public:
  LlvmBackend()
      : session_(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_) {
    skip_idle_passes();
    idle_machines_.push_back(host_machine());
  }

  std::unique_ptr<Program> compile(const Schedule& schedule, Effort effort,
                                   const Checkpoint& checkpoint) override {
    auto program = std::make_unique<LinkedProgram>();
    for (const Kernel& kernel : schedule.kernels) {
      checkpoint();
      add_kernel(*program, kernel, Variant::fast);
    }
    if (schedule.needs_control_code()) {
      checkpoint();
      std::string notes;
      const SharedFunction control = function_from(
          [&](llvm::Module& module) { notes = emit_control(module, function_name, schedule, effort, host_); },
          true);
      program->set_control(control, std::move(notes));
    }
    return program;
  }

  std::unique_ptr<Program> compile_kernels(std::span<const Kernel> kernels, Variant variant) override {
    auto program = std::make_unique<LinkedProgram>();
    for (const Kernel& kernel : kernels) add_kernel(*program, kernel, variant);
    return program;
  }

  [[nodiscard]] int other_vector_bits() const override {
    constexpr int wide_bits = 512;
    if (8 * host_.at_full_width().vector_bytes() < wide_bits) return 0;
    return 8 * host_.vector_bytes() == wide_bits ? wide_bits / 2 : wide_bits;
  }

  [[nodiscard]] std::string disassemble(std::string_view machine_code) const override {
    return cpu::disassemble(machine_code);
  }

  void abandon() override { is_abandoned = true; }

 private:
  /// A machine serves one thread at a time.
  std::shared_ptr<llvm::TargetMachine> borrow_machine() {
    const std::scoped_lock lock(mutex_);
    if (idle_machines_.empty()) idle_machines_.push_back(host_machine());
    llvm::TargetMachine* machine = idle_machines_.back().release();
    idle_machines_.pop_back();
    return {machine, [this](llvm::TargetMachine* returned) {
              const std::scoped_lock again(mutex_);
              idle_machines_.emplace_back(returned);
            }};
  }

  void add_kernel(LinkedProgram& program, const Kernel& kernel, Variant variant) {
    const auto emit = [&](llvm::Module& module) {
      emit_kernel(module, function_name, kernel, variant, host_);
    };
    program.add_kernel(function_from(emit, false), kernel.buffers);
  }

  /// Each is a module of its own, because layers repeat, and a function's kernels come again in every caller
  /// that inlines it.
  SharedFunction function_from(llvm::function_ref<void(llvm::Module&)> emit, bool is_control) {
    const std::shared_ptr<llvm::TargetMachine> machine = borrow_machine();
    llvm::LLVMContext context;
    llvm::Module module("graph", context);
    module.setDataLayout(machine->createDataLayout());
    module.setTargetTriple(machine->getTargetTriple().str());
    emit(module);
    keep_whole_registers(module, *machine);
    const std::vector<Import> imports = take_imports(module);
    // LLVM aborts the process on malformed IR, so it must never see any.
    std::string faults;
    llvm::raw_string_ostream stream(faults);
    if (llvm::verifyModule(module, &stream)) throw InternalError("malformed LLVM IR: " + faults);

    const std::string digest = digest_of(module, *machine);
    std::unique_lock lock(mutex_);
    forget_freed_functions();
    // The same code may call another loop of NumPy's.
    if (SharedFunction function = linked_[{digest, imports}].lock()) return function;
    lock.unlock();
    std::unique_ptr<llvm::MemoryBuffer> object = object_for(module, digest, *machine, is_control);
    lock.lock();
    auto function =
        std::make_shared<LinkedFunction>(session_.createBareJITDylib(std::to_string(++libraries_)));
    function->link(linker_, std::move(object), imports);
    linked_[{digest, imports}] = function;
    return function;
  }

  void forget_freed_functions() {
    if (linked_.size() <= 2 * alive_when_counted_) return;
    std::erase_if(linked_, [](const auto& each) { return each.second.expired(); });
    alive_when_counted_ = linked_.size();
  }

  /// Of all that decides the machine code.
  static std::string digest_of(const llvm::Module& module, const llvm::TargetMachine& machine) {
    std::string source;
    llvm::raw_string_ostream stream(source);
    stream << target_options_version << ' ' << LLVM_VERSION_STRING << ' ' << machine.getTargetCPU() << ' '
           << machine.getTargetFeatureString() << '\n';
    llvm::WriteBitcodeToFile(module, stream);
    return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(source)), true);
  }

  std::unique_ptr<llvm::MemoryBuffer> object_for(llvm::Module& module, const std::string& digest,
                                                 llvm::TargetMachine& machine, bool is_control) const {
    if (const std::optional<std::string> kept = cache_.load(digest)) {
      return llvm::MemoryBuffer::getMemBufferCopy(*kept);
    }
    if (is_control) simplify_scalar_code(module, machine);
    std::unique_ptr<llvm::MemoryBuffer> object = checked(orc::SimpleCompiler(machine)(module));
    cache_.store(digest, object->getBuffer());
    return object;
  }

  DiskCache cache_ = DiskCache::of_this_user();
  Host host_;
  /// For all that follows. It is not held while code is generated.
  std::mutex mutex_;
  std::vector<std::unique_ptr<llvm::TargetMachine>> idle_machines_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  uint64_t libraries_ = 0;
  std::map<std::pair<std::string, std::vector<Import>>, std::weak_ptr<const LinkedFunction>> linked_;
  size_t alive_when_counted_ = 0;
};

}  // namespace
}  // namespace jitscope::cpu

/// The linker sends the module's exit handlers here, so that LLVM's statics outlive a compile that the
/// process does not wait for.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*module*/) {
  return 0;
}

/// Likewise for fork handlers, which come along with engine code that the module never runs. A fork waits for
/// the module to load, and before glibc 2.36 it holds the lock that registering one needs.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __wrap_pthread_atfork(void (* /*prepare*/)(), void (* /*in_parent*/)(),
                                     void (* /*in_child*/)()) {
  return 0;
}

/// The module's only exported symbol. The backend lives as long as the process.
extern "C" [[gnu::visibility("default")]] jitscope::Backend* jitscope_create_cpu_backend() {
  return new jitscope::cpu::LlvmBackend();
}
