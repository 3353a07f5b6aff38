#include "engine/runtime/run.h"

#include <algorithm>
#include <new>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/kernel/chunk.h"
#include "engine/kernel/freedom.h"
#include "engine/runtime/host/blocked_product.h"
#include "engine/runtime/host/matmul.h"
#include "engine/runtime/host/sparse.h"
#include "engine/runtime/host/thread_pool.h"
#include "engine/runtime/undo.h"

namespace jitscope {
namespace {

/// Shorter work finishes before a sleeping worker wakes. In a run of kernels, workers stay awake.
constexpr double parallel_from_ns = 40'000;
constexpr double trial_from_ns = 8000;
constexpr double long_from_ns = 10'000;
constexpr double ns_per_task = 30;

char* allocate(size_t bytes) {
  void* block = MemoryPool::shared().allocate(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<char*>(block);
}

}  // namespace

Run::Run(const Executable& executable, RunOptions options, Caller& caller)
    : executable_(executable), schedule_(executable.schedule_), options_(options), caller_(caller) {
  counters = options.counters;
  if (schedule_.buffers.size() > few_buffers_.size()) many_buffers_.resize(schedule_.buffers.size());
  buffers = many_buffers_.empty() ? few_buffers_.data() : many_buffers_.data();
  for (const BufferId buffer : executable.arena_.dynamic) buffers[buffer] = nullptr;
}

void Run::allocate_arena() {
  const auto bytes = static_cast<size_t>(executable_.arena_.bytes);
  if (bytes > on_stack_.size()) {
    arena_.reset(allocate(bytes));
  } else {
    stack_bytes_used_ = bytes;
  }
  arena = arena_ ? arena_.get() : on_stack_.data();
  for (const auto& [buffer, offset] : executable_.arena_.offsets) buffers[buffer] = arena + offset;
}

Run::~Run() {
  for (const BufferId buffer : executable_.arena_.dynamic) {
    if (buffers[buffer] != nullptr) MemoryPool::shared().release(buffers[buffer]);
  }
}

void Run::prepare_control() {
  run_tasks = [](ControlCall* call, uint32_t first, uint32_t end) { return of(call).do_tasks(first, end); };
  note_errors = [](ControlCall* call, uint32_t site) { of(call).note(site, take_float_flags()); };
  commit_errors = [](ControlCall* call) {
    of(call).errors_.commit();
    call->has_errors = 0;
  };
  poll = [](ControlCall* call, uint32_t head) -> int64_t {
    of(call).activity_.set_step(ThreadActivity::step_of_loop(head));
    of(call).age_invariants();
    return of(call).caller_.should_leave() ? 1 : 0;
  };
  end_short_launch = [](ControlCall* call, uint32_t task) -> int64_t {
    Run& run = of(call);
    run.take_errors(std::get<task::Launch>(run.schedule_.tasks[task]).kernel, call->short_launch);
    run.short_log_ = {};
    return run.failure_ ? failed : 0;
  };
  short_ns = options_.times == nullptr ? longest_short_ns : 0;
  short_launch = {.buffers = buffers, .scratch = short_scratch_.data(), .errors = &short_log_};
  step = activity_.place_of_step();
  epoch = options_.is_alone ? 1 : 0;
}

/// Another process may write to memory that it shares, and a loop may be waiting for that.
void Run::age_invariants() {
  constexpr int64_t polls_between_looks = 32;
  constexpr int64_t epoch_ns = 25'000'000;
  if (epoch == 0 || ++polls_ % polls_between_looks != 0 || now_ns() - epoch_start_ns_ < epoch_ns) return;
  if (std::exchange(epoch_start_ns_, now_ns()) != 0) ++epoch;
}

ExitId Run::to_exit() {
  int64_t exit = 0;
  take_float_flags();
  if (executable_.has_control_code_) {
    prepare_control();
    const int64_t start_ns = executable_.second_compile_.is_waiting() ? now_ns() : 0;
    exit = executable_.cpu_program()->control(*this);
    if (start_ns != 0) executable_.note_run(now_ns() - start_ns);
  } else {
    do_tasks(0, static_cast<uint32_t>(schedule_.tasks.size()));
    if (has_errors != 0) errors_.commit();
    exit = std::get<Leave>(schedule_.blocks[0].terminator).exit;
  }
  activity_.set_step(0);
  if (failure_) std::rethrow_exception(failure_);
  return static_cast<ExitId>(exit);
}

void Run::note(SiteId site, FloatFlags flags) {
  flags &= options_.watched & ~executable_.sites_[site].ignored;
  if (flags == 0) return;
  errors_.add(site, flags);
  has_errors = 1;
}

void Run::foresee(double estimated_ns) {
  estimated_ns_ += estimated_ns;
  if (estimated_ns_ >= long_from_ns) caller_.step_aside();
}

int64_t Run::do_tasks(uint32_t first, uint32_t end) noexcept {
  double estimated_ns = 0;
  const uint32_t step_around = activity_.step();
  try {
    for (uint32_t index = first; index < end && !failure_; ++index) {
      const bool is_timed =
          options_.times != nullptr && ++options_.times->launches <= TaskTimes::most_launches;
      const int64_t start_ns = is_timed ? now_ns() : 0;
      activity_.set_step(ThreadActivity::step_of_task(index));
      estimated_ns += ns_per_task + do_task(index);
      if (!is_timed) continue;
      options_.times->total_ns[index] += now_ns() - start_ns;
      count_work(index);
    }
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  activity_.set_step(step_around);
  if (failure_) return failed;
  return has_declined_ ? declined : static_cast<int64_t>(std::clamp(estimated_ns, 0.0, 1e15));
}

void Run::count_work(uint32_t task) const {
  if (options_.times->work.empty()) return;
  const TaskWork& work = options_.times->work[task];
  TaskTotals& totals = options_.times->totals[task];
  ++totals.launches;
  totals.bytes += static_cast<double>(work.bytes.evaluate(buffers));
  totals.operations += static_cast<double>(work.operations.evaluate(buffers));
  totals.item_bytes = work.item_bytes;
}

double Run::do_task(uint32_t index) {
  const Task& task = schedule_.tasks[index];
  if (std::holds_alternative<task::Launch>(task) || std::holds_alternative<task::LaunchPair>(task)) {
    return launch_kernels(index);
  }
  if (const auto* call = std::get_if<HostCall>(&task)) return call_routine(*call);
  if (const auto* product = std::get_if<Statement>(&task)) {
    if (product->kind == Statement::Kind::sparse) return launch_sparse(*product);
    if (product->kind == Statement::Kind::clear) {
      const BufferId cleared = product->result.buffer;
      clear_lazily(buffers[cleared], static_cast<size_t>(schedule_.buffers[cleared].bytes.evaluate(buffers)));
      return 0;
    }
    return multiply(*product);
  }
  if (const auto* count = std::get_if<task::CountChunks>(&task)) {
    const Kernel& kernel = schedule_.kernels[count->kernel];
    *reinterpret_cast<int64_t*>(buffers[kernel.chunk_count.value()]) =
        count_chunks(kernel.extent.evaluate(buffers), kernel.chunk_extent);
    return 0;
  }
  const BufferId buffer = std::get<task::Reserve>(task).buffer;
  const auto bytes = static_cast<size_t>(schedule_.buffers[buffer].bytes.evaluate(buffers));
  if (buffers[buffer] == nullptr || MemoryPool::capacity(buffers[buffer]) < bytes) {
    const PooledBlock outgrown(std::exchange(buffers[buffer], nullptr));
    buffers[buffer] = allocate(std::max<size_t>(bytes, 1));
  }
  return 0;
}

double Run::multiply(const Statement& product) {
  constexpr double short_ns = 500;
  double estimated_ns = product.estimated_ns_per_item();
  for (const Size& extent : product.extents) estimated_ns *= static_cast<double>(extent.evaluate(buffers));
  foresee(estimated_ns);
  if (suits_blocked_product(product, buffers)) {
    const FloatFlags raised = run_blocked_product(product, buffers, options_.threads);
    // NumPy's loop is the judge of warnings. A flag may be older than the product, so it gets a second
    // chance.
    const auto warns = [&](FloatFlags flags) { return product.can_warn && (flags & options_.watched) != 0; };
    if (!warns(raised) || !warns(run_blocked_product(product, buffers, options_.threads)))
      return estimated_ns;
  }
  // Reading the flags takes as long as a short product. So one is done again if they may be older than it.
  if (estimated_ns < short_ns) {
    run_matmul(product, buffers);
    if (!product.can_warn || (take_float_flags() & options_.watched) == 0) return estimated_ns;
  } else {
    take_float_flags();
  }
  run_matmul(product, buffers);
  if (product.can_warn) note(product.site, take_float_flags());
  return estimated_ns;
}

double Run::call_routine(const HostCall& call) {
  const RoutineCall operands{call.operands, buffers, options_.context, options_.threads};
  has_declined_ = !call.routine->run(operands);
  expect(!has_declined_ || call.exit.has_value(), "a call with no exit has declined");
  if (call.routine->computes) take_float_flags();
  // It may have taken the interpreter back, which only more long work should give up again.
  estimated_ns_ = 0;
  return call.routine->estimated_ns(operands);
}

double Run::launch_sparse(const Statement& statement) {
  const double estimated_ns = estimate_sparse_ns(statement, buffers);
  foresee(estimated_ns);
  run_sparse(statement, buffers, estimated_ns >= parallel_from_ns ? options_.threads : 1);
  take_float_flags();
  return estimated_ns;
}

char* Run::worker_memory(size_t bytes) {
  if (bytes <= on_stack_.size() - stack_bytes_used_) return on_stack_.data() + stack_bytes_used_;
  if (!worker_block_ || MemoryPool::capacity(worker_block_.get()) < bytes) {
    worker_block_.reset(allocate(bytes));
  }
  return worker_block_.get();
}

inline double Run::estimate(const Kernel& kernel) const {
  double estimated_ns = 0;
  for (const auto& [items, ns_per_item] : kernel.work) {
    estimated_ns += static_cast<double>(items.evaluate(buffers)) * ns_per_item;
  }
  return estimated_ns;
}

/// Its scratch, then its undo copy.
inline size_t Run::bytes_for_a_chunk(const Kernel& kernel, int64_t iterations) const {
  const bool needs_undo = kernel.can_warn && !kernel.overwrites.empty();
  const int64_t undo_bytes = needs_undo ? undo::bytes_needed(kernel, iterations, buffers) : 0;
  return kernel.scratch_bytes + round_up(undo_bytes, MemoryPool::alignment);
}

inline Run::Sharing Run::plan_sharing(double estimated_ns, int64_t pieces) const {
  if (pieces <= 1 || estimated_ns < trial_from_ns || options_.threads <= 1) return {};
  if (estimated_ns >= SharingTrial::longest_short_ns) return {options_.threads};
  return {executable_.sharing_.shares() ? options_.threads : 1, now_ns()};
}

inline void Run::note_sharing(const Sharing& sharing, double estimated_ns) const {
  if (sharing.start_ns != 0) executable_.sharing_.note(estimated_ns, now_ns() - sharing.start_ns);
}

double Run::launch_kernels(uint32_t task) {
  const auto* pair = std::get_if<task::LaunchPair>(&schedule_.tasks[task]);
  const size_t first = pair == nullptr ? std::get<task::Launch>(schedule_.tasks[task]).kernel : pair->first;
  const double estimated_ns =
      estimate(schedule_.kernels[first]) + (pair == nullptr ? 0 : estimate(schedule_.kernels[first + 1]));
  foresee(estimated_ns);
  KernelTuner* tuner = estimated_ns >= KernelTuner::least_ns ? executable_.tuners_[task].get() : nullptr;
  const KernelTuner::Version* version = tuner == nullptr ? nullptr : &tuner->version();
  const Code code = version != nullptr && version->program ? Code{first, *version->program, 0}
                                                           : Code{first, *executable_.fast_, first};
  const int64_t start_ns = tuner != nullptr && tuner->is_on_trial() ? now_ns() : 0;
  if (pair == nullptr) {
    launch(code, estimated_ns, version == nullptr ? KernelSchedule::Chunk::usual : version->schedule.chunk);
  } else {
    launch_pair(code, estimated_ns, pair->handoff_bytes);
  }
  if (start_ns != 0) tuner->note(*version, estimated_ns, now_ns() - start_ns);
  return estimated_ns;
}

/// Each thread takes a stretch of chunks. The second kernel may run on a chunk once the first has run on both
/// of its neighbours, so the ends of each stretch wait for all the others.
void Run::launch_pair(const Code& code, double estimated_ns, int64_t handoff_bytes) {
  const Kernel& first = schedule_.kernels[code.kernel];
  const Kernel& second = schedule_.kernels[code.kernel + 1];
  const int64_t extent = first.extent.value();
  const int64_t chunks = count_chunks(extent, first.chunk_extent);
  const Sharing sharing = plan_sharing(estimated_ns, chunks / 4);
  const int64_t stretches = std::clamp<int64_t>(chunks / 4, 1, sharing.threads);
  const size_t own_bytes =
      std::max(bytes_for_a_chunk(first, first.chunk_extent), bytes_for_a_chunk(second, first.chunk_extent));
  const size_t bytes = own_bytes + 3 * handoff_bytes;
  char* const all = worker_memory(stretches * bytes);
  const auto start_of = [&](int64_t stretch) { return stretch * chunks / stretches; };
  const auto run = [&](size_t kernel, int64_t stretch, int64_t chunk) {
    char* const own = all + stretch * bytes;
    const int64_t handoff = chunk == start_of(stretch) ? 2 : chunk % 2;
    run_chunk({code.kernel + kernel, code.program, code.position + kernel}, extent, first.chunk_extent, chunk,
              own, own + own_bytes + handoff * handoff_bytes);
  };
  const auto run_stretch = [&](int64_t stretch, int /*worker*/) {
    for (int64_t chunk = start_of(stretch); chunk < start_of(stretch + 1); ++chunk) {
      run(0, stretch, chunk);
      if (chunk - 1 > start_of(stretch)) run(1, stretch, chunk - 1);
    }
  };
  if (stretches > 1) {
    ThreadPool::shared().run(stretches, options_.threads, run_stretch);
  } else {
    run_stretch(0, 0);
  }
  for (int64_t stretch = 0; stretch < stretches; ++stretch) {
    run(1, stretch, start_of(stretch));
    run(1, stretch, start_of(stretch + 1) - 1);
  }
  note_sharing(sharing, estimated_ns);
}

void Run::launch(const Code& code, double estimated_ns, KernelSchedule::Chunk chunk_size) {
  const Kernel& kernel = schedule_.kernels[code.kernel];
  const int64_t extent = kernel.extent.evaluate(buffers);
  const int64_t chunk_extent = chunk_extent_under(kernel, chunk_size);
  const int64_t chunks = count_chunks(extent, chunk_extent);
  const Sharing sharing = plan_sharing(estimated_ns, chunks);
  const int threads = sharing.threads;
  const size_t bytes = bytes_for_a_chunk(kernel, std::min(extent, chunk_extent));
  char* const all = worker_memory(threads * bytes);
  if (threads > 1) {
    ThreadPool::shared().run(chunks, threads, [&](int64_t chunk, int worker) {
      run_chunk(code, extent, chunk_extent, chunk, all + worker * bytes);
    });
  } else {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) run_chunk(code, extent, chunk_extent, chunk, all);
  }
  note_sharing(sharing, estimated_ns);
}

inline void Run::run_chunk(const Code& code, int64_t extent, int64_t chunk_extent, int64_t chunk,
                           char* own_memory, char* handoff) noexcept {
  const Kernel& kernel = schedule_.kernels[code.kernel];
  const int64_t begin = chunk * chunk_extent;
  ErrorLog log;
  const KernelCall call{buffers, begin,  std::min(begin + chunk_extent, extent), chunk, own_memory,
                        &log,    handoff};
  char* const undo_copy = own_memory + kernel.scratch_bytes;
  const bool watching = kernel.can_warn && options_.watched != 0;
  if (watching && !kernel.overwrites.empty() && !kernel.saves_as_it_goes) undo::save(kernel, call, undo_copy);
  // Work that cannot warn may leave flags behind, and nothing below would tell them from this op's.
  if (watching && kernel.sole_site) take_float_flags();

  code.program.launch(code.position, call);
  if (kernel.may_raise_flags) take_errors(code.kernel, call);
}

inline void Run::take_errors(size_t index, const KernelCall& call) noexcept {
  const Kernel& kernel = schedule_.kernels[index];
  const FloatFlags raised = (call.errors->saved | take_float_flags()) & options_.watched;
  if (raised == 0 || !kernel.can_warn) return;
  if (!kernel.sole_site) return trace_errors(index, call, call.scratch + kernel.scratch_bytes);
  const std::scoped_lock lock(mutex_);
  note(*kernel.sole_site, raised);
}

/// Runs a flagged chunk again, to learn which ops NumPy would have warned about.
void Run::trace_errors(size_t index, const KernelCall& call, char* undo_copy) noexcept {
  try {
    std::unique_lock lock(mutex_);
    const Program& checked = executable_.checked_program(index);
    lock.unlock();
    std::vector<FloatFlags> by_site(executable_.sites_.size());
    call.errors->by_site = by_site.data();
    undo::restore(schedule_.kernels[index], call, undo_copy);
    take_float_flags();
    checked.launch(0, call);
    lock.lock();
    for (SiteId site = 0; site < by_site.size(); ++site) note(site, by_site[site]);
  } catch (const std::exception& error) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::make_exception_ptr(
        std::runtime_error(std::string("could not trace a floating-point error: ") + error.what()));
  }
}

}  // namespace jitscope
