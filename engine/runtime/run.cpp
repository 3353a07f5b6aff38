#include "engine/runtime/run.h"

#include <algorithm>
#include <new>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/kernel/chunk.h"
#include "engine/runtime/host/blocked_product.h"
#include "engine/runtime/host/matmul.h"
#include "engine/runtime/host/sparse.h"

namespace jitscope {
namespace {

/// Shorter work finishes before a sleeping worker wakes.
constexpr double parallel_from_ns = 40'000;
constexpr double long_from_ns = 10'000;
constexpr double ns_per_task = 30;

}  // namespace

char* Run::allocate(size_t bytes) {
  void* block = MemoryPool::shared().allocate(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<char*>(block);
}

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
    if (!warns(raised) || !warns(run_blocked_product(product, buffers, options_.threads))) {
      return estimated_ns;
    }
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

}  // namespace jitscope
