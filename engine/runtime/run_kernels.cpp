// The part of Run that launches kernels, chunk by chunk, and traces their errors.

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/kernel/chunk.h"
#include "engine/kernel/freedom.h"
#include "engine/runtime/host/thread_pool.h"
#include "engine/runtime/run.h"
#include "engine/runtime/undo.h"

namespace jitscope {
namespace {

/// A shorter kernel is not worth sharing even with a worker that is awake.
constexpr double trial_from_ns = 8000;

}  // namespace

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

void Run::take_errors(size_t index, const KernelCall& call) noexcept {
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
