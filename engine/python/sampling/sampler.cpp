#include "engine/python/sampling/sampler.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/core/thread_id.h"
#include "engine/python/sampling/array_memory.h"
#include "engine/python/sampling/pace.h"
#include "engine/python/sampling/process_state.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope::python {
namespace {

constexpr size_t most_threads = 10'000;
/// Past these, the sampler starts afresh, so that its memory does not grow with the run.
constexpr size_t most_stacks = 50'000;
constexpr size_t most_codes = 10'000;
/// If nobody takes them, as when the disk does not answer, sampling pauses.
constexpr size_t most_waiting = 500'000;

}  // namespace

Sampler::Sampler(std::set<std::string> standard_modules)
    : process_(getpid()),
      main_state_(std::bit_cast<uintptr_t>(PyThreadState_Get())),
      main_thread_(own_thread_id()),
      context_(std::move(standard_modules)),
      sampled_ns_(now_ns()),
      memory_sampled_ns_(sampled_ns_),
      peak_resident_bytes_(peak_resident_bytes()) {
  threads_.emplace(main_thread_, Thread{{context_, main_state_, main_thread_}, sampled_ns_});
}

std::shared_ptr<Sampler> Sampler::start(pybind11::handle dis, std::set<std::string> standard_modules) {
  if (char byte = 0; !copy_own_memory(std::bit_cast<uintptr_t>(&byte), &byte, 1)) {
    throw UserError(fmt::format("this system does not let a process call process_vm_readv on itself ({})",
                                std::strerror(errno)));
  }
  learn_opcodes(dis);
  auto sampler = std::make_shared<Sampler>(std::move(standard_modules));
  array_memory::start();
  array_memory::watch_numpy();
  try {
    // The thread's own reference also keeps a forked child from destroying what that thread was using.
    start_background_thread("jitscope-sample", [sampler] { sampler->run(); });
  } catch (const std::system_error& error) {
    array_memory::stop();
    throw UserError(std::string("cannot start the sampler's thread: ") + error.what());
  }
  return sampler;
}

void Sampler::stop() {
  if (getpid() != process_) return;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_stopped_, true)) return;
  const int64_t time_ns = now_ns();
  for (auto& [id, thread] : threads_) extend(id, thread, time_ns);
  sample_memory(time_ns);
  array_memory::stop();
  wake_.notify_one();
}

void Sampler::name_thread(ThreadId thread, std::string name) {
  if (getpid() != process_) return;
  const std::scoped_lock lock(mutex_);
  block_.thread_names[thread] = name;
  names_[thread] = std::move(name);
}

void Sampler::run() {
  keep_descriptors_apart();
  wake_promptly();
  Pace pace;
  const auto count_active = [&] {
    return static_cast<int>(
        std::ranges::count_if(threads_, [](const auto& each) { return each.second.reader.is_active(); }));
  };
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, pace.next_rest(count_active()), [&] { return is_stopped_; })) {
    const int64_t time_ns = now_ns();
    try {
      if (block_.samples.size() > most_waiting || context_.stacks.table.nodes.size() > 10 * most_waiting) {
        for (auto& [id, thread] : threads_) thread.until_ns = time_ns;
        continue;
      }
      sample_threads(time_ns);
      if (!pace.is_slow_round()) continue;
      sample_memory(time_ns);
      listed_from_ = 0;
    } catch (const std::exception&) {
      continue;  // Torn memory can look like anything. The next round accounts for this one's time.
    }
  }
}

void Sampler::list_threads() {
  const auto first = std::bit_cast<uintptr_t>(PyInterpreterState_ThreadHead(interpreter_));
  if (std::exchange(listed_from_, first) == first) return;
  list_memory_.retake();
  std::map<ThreadId, uintptr_t> states{{main_thread_, main_state_}};
  uintptr_t state = first;
  for (size_t count = 0; state != 0 && count < most_threads; ++count) {
    const std::optional<RawThread> thread = read_thread(list_memory_, state);
    if (!thread) break;
    // One that is yet to start may have its parent's id, and one that has forked may too.
    if (state != main_state_ && thread->frame != 0) states.emplace(thread->id, state);
    if (state == first && state != main_state_ && thread->frame == 0) listed_from_ = 0;
    state = thread->next;
  }
  std::erase_if(threads_, [&](const auto& each) {
    return state == 0 && states[each.first] != each.second.reader.state();
  });
  for (const auto& [id, own] : states) {
    if (own != 0 && !threads_.contains(id)) threads_.emplace(id, Thread{{context_, own, id}, -1});
  }
}

void Sampler::extend(ThreadId id, Thread& thread, int64_t until_ns) {
  const int64_t start_ns = std::exchange(thread.until_ns, until_ns);
  if (until_ns <= start_ns) return;
  if (thread.latest) {
    StackSample& latest = block_.samples[*thread.latest];
    if (ThreadReader::Reading{latest.stack, latest.kind} == thread.reading && latest.end_ns() == start_ns) {
      latest.duration_ns = until_ns - latest.start_ns;
      return;
    }
  }
  thread.latest = block_.samples.size();
  block_.samples.push_back({start_ns, until_ns - start_ns, id, thread.reading.stack, thread.reading.kind});
}

void Sampler::sample_threads(int64_t time_ns) {
  list_threads();
  // Whatever changed did so halfway between two rounds, on average.
  const int64_t halfway_ns = (time_ns + std::exchange(sampled_ns_, time_ns)) / 2;
  for (auto each = threads_.begin(); each != threads_.end();) {
    auto& [id, thread] = *each;
    if (thread.until_ns < 0) thread.until_ns = halfway_ns;
    extend(id, thread, std::max(halfway_ns, thread.until_ns));
    const std::optional<ThreadReader::Reading> reading = thread.reader.read(time_ns);
    if (!reading) {
      each = threads_.erase(each);
      // The next thread may get its address.
      listed_from_ = 0;
      continue;
    }
    thread.reading = *reading;
    extend(id, thread, time_ns);
    ++each;
  }
}

void Sampler::sample_memory(int64_t time_ns) {
  MemorySample& sample = block_.memory.emplace_back(array_memory::take(context_.stacks));
  sample.start_ns = std::exchange(memory_sampled_ns_, time_ns);
  sample.end_ns = time_ns;
  // A peak between two looks shows only if it is a new record.
  const int64_t peak = peak_resident_bytes();
  sample.resident_bytes = std::exchange(peak_resident_bytes_, peak) < peak ? peak : resident_bytes();
}

void Sampler::forget_stacks() {
  const StackBuilder old = std::exchange(context_.stacks, {});
  context_.codes.clear();
  StackCopier copier(old.table, context_.stacks);
  for (auto& [id, thread] : threads_) {
    thread.reading.stack = copier.stack(thread.reading.stack);
    thread.reader.forget_stacks(thread.reading);
  }
}

SamplesTaken Sampler::take() {
  const std::scoped_lock lock(mutex_);
  SamplesTaken taken{std::exchange(block_, {})};
  taken.main_thread = main_thread_;
  for (auto& [id, thread] : threads_) {
    thread.latest.reset();
    if (const auto name = names_.find(id); name != names_.end()) taken.thread_names.insert(*name);
  }
  std::erase_if(names_, [&](const auto& named) {
    return !threads_.contains(named.first) && !processor_time_ns(named.first);
  });
  StackBuilder own;
  StackCopier copier(context_.stacks.table, own);
  taken.move_ids(copier);
  taken.stacks = std::move(own.table);
  if (context_.stacks.table.nodes.size() > most_stacks || context_.codes.size() > most_codes) forget_stacks();
  return taken;
}

}  // namespace jitscope::python
