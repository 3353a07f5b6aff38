#include "engine/runtime/executable.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <exception>
#include <mutex>
#include <new>
#include <thread>

#include "engine/core/errors.h"
#include "engine/core/memory_pool.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/graph/passes.h"
#include "engine/runtime/matmul.h"
#include "engine/runtime/thread_pool.h"
#include "engine/runtime/undo.h"

namespace jitscope {
namespace {

/// Shorter kernels finish before a sleeping worker wakes.
constexpr double parallel_from_ns = 40'000;
constexpr double long_running_from_ns = 10'000;
constexpr size_t stack_arena_bytes = 8192;

std::mutex compiling;
/// Set once the process is exiting.
std::thread::id last_compiling_thread;

std::unique_ptr<Program> generate_code(const Schedule& schedule, Variant variant) {
  const bool is_allowed =
      last_compiling_thread == std::thread::id() || last_compiling_thread == std::this_thread::get_id();
  if (!is_allowed) throw Unsupported("the process is exiting");
  return cpu_backend().compile(schedule.kernels, variant);
}

bool is_worth_sharing(const Kernel& kernel) {
  return kernel.chunks() > 1 && kernel.estimated_ns >= parallel_from_ns;
}

int64_t aligned(int64_t bytes) { return static_cast<int64_t>(round_up(bytes, MemoryPool::alignment)); }

}  // namespace

void guard_compiles_against_fork() {
  constexpr auto unlock = [] { compiling.unlock(); };
  [[maybe_unused]] static const int registered = pthread_atfork([] { compiling.lock(); }, unlock, unlock);
}

void stop_compiles() {
  const std::scoped_lock lock(compiling);
  last_compiling_thread = std::this_thread::get_id();
}

class Executable::Run {
 public:
  Run(const Executable& executable, char* const* buffers, char* worker_memory, const RunOptions& options)
      : executable_(executable), buffers_(buffers), worker_memory_(worker_memory), options_(options) {}

  SiteErrors all_steps() && {
    take_float_flags();
    for (const Schedule::Step& step : executable_.schedule_.steps) {
      if (const auto* product = std::get_if<Statement>(&step)) {
        run_matmul(*product, buffers_);
        note(product->site, take_float_flags());
      } else {
        run_kernel(std::get<size_t>(step));
      }
    }
    if (failure_) std::rethrow_exception(failure_);
    return std::move(errors_);
  }

 private:
  void note(SiteId site, FloatFlags flags) {
    if ((flags & options_.watched) != 0) errors_[site] |= flags & options_.watched;
  }

  void run_kernel(size_t index) {
    const Kernel& kernel = executable_.schedule_.kernels[index];
    if (options_.threads > 1 && is_worth_sharing(kernel)) {
      ThreadPool::shared().run(kernel.chunks(), options_.threads,
                               [this, index](int64_t chunk, int worker) { run_chunk(index, chunk, worker); });
      return;
    }
    for (int64_t chunk = 0; chunk * kernel.chunk_extent < kernel.extent; ++chunk) run_chunk(index, chunk, 0);
  }

  void run_chunk(size_t index, int64_t chunk, int worker) noexcept {
    const Kernel& kernel = executable_.schedule_.kernels[index];
    const int64_t begin = chunk * kernel.chunk_extent;
    char* scratch = worker_memory_ + worker * executable_.worker_bytes_;
    ErrorLog log;
    const KernelCall call{buffers_, begin,   std::min(begin + kernel.chunk_extent, kernel.extent),
                          chunk,    scratch, &log};
    const bool watching = kernel.can_warn && options_.watched != 0;
    if (watching && !kernel.overwrites.empty()) {
      undo::save(kernel, call, scratch + executable_.scratch_bytes_);
    }
    executable_.fast_->launch(index, call);
    if (((log.saved | take_float_flags()) & options_.watched) != 0 && watching) trace_errors(index, call);
  }

  /// Runs a flagged chunk again, to learn which ops NumPy would have warned about.
  void trace_errors(size_t index, const KernelCall& call) noexcept {
    try {
      const Program& checked = executable_.checked_program();
      std::vector<FloatFlags> by_site(executable_.sites_.size());
      call.errors->by_site = by_site.data();
      undo::restore(executable_.schedule_.kernels[index], call, call.scratch + executable_.scratch_bytes_);
      take_float_flags();
      checked.launch(index, call);
      const std::scoped_lock lock(mutex_);
      for (SiteId site = 0; site < by_site.size(); ++site) note(site, by_site[site]);
    } catch (const std::exception& error) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::make_exception_ptr(
          std::runtime_error(std::string("could not trace a floating-point error: ") + error.what()));
    }
  }

  const Executable& executable_;
  char* const* buffers_;
  char* worker_memory_;
  RunOptions options_;
  std::mutex mutex_;
  SiteErrors errors_;
  std::exception_ptr failure_;
};

Executable::Executable(Graph graph)
    : sites_(graph.sites),
      schedule_(jitscope::schedule(optimise(std::move(graph)))),
      arena_(plan_arena(schedule_)) {
  int64_t undo_bytes = 0;
  double estimated_ns = 0;
  for (const Kernel& kernel : schedule_.kernels) {
    scratch_bytes_ = std::max(scratch_bytes_, kernel.scratch_bytes);
    if (kernel.can_warn) undo_bytes = std::max(undo_bytes, undo::bytes_needed(kernel));
    estimated_ns += kernel.estimated_ns;
  }
  for (const Schedule::Step& step : schedule_.steps) {
    if (const auto* product = std::get_if<Statement>(&step)) estimated_ns += product->estimated_ns();
  }
  worker_bytes_ = scratch_bytes_ + aligned(undo_bytes);
  long_running_ = estimated_ns >= long_running_from_ns;

  guard_compiles_against_fork();
  const std::scoped_lock lock(compiling);
  fast_ = generate_code(schedule_, Variant::fast);
}

Executable::~Executable() { delete checked_.load(); }

const Program& Executable::checked_program() const {
  if (checked_ == nullptr) {
    const std::scoped_lock lock(compiling);
    if (checked_ == nullptr) checked_ = generate_code(schedule_, Variant::checked).release();
  }
  return *checked_;
}

SiteErrors Executable::run(char** buffers, const RunOptions& options) const {
  const RunOptions used{long_running_ ? options.threads : 1, options.watched};
  const auto bytes = static_cast<size_t>(arena_.bytes + used.threads * worker_bytes_);
  alignas(MemoryPool::alignment) std::array<char, stack_arena_bytes> on_stack;
  const PooledBlock pooled(bytes > on_stack.size() ? static_cast<char*>(MemoryPool::shared().allocate(bytes))
                                                   : nullptr);
  char* const memory = bytes > on_stack.size() ? pooled.get() : on_stack.data();
  if (memory == nullptr) throw std::bad_alloc();

  for (const auto& [buffer, offset] : arena_.offsets) buffers[buffer] = memory + offset;
  return Run(*this, buffers, memory + arena_.bytes, used).all_steps();
}

std::string Executable::describe() const {
  std::string text;
  for (const Schedule::Step& step : schedule_.steps) {
    if (const auto* product = std::get_if<Statement>(&step)) {
      text += fmt::format("matmul: buffer{} = buffer{} @ buffer{}, in NumPy's loop\n", product->result.buffer,
                          product->operands[0].access.buffer, product->operands[1].access.buffer);
    } else {
      const size_t index = std::get<size_t>(step);
      text += fmt::format("kernel {}:\n{}", index, to_string(schedule_.kernels[index], sites_));
    }
  }
  return text;
}

}  // namespace jitscope
