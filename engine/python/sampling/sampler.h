#pragma once

#include <pybind11/pybind11.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "engine/python/sampling/thread_reader.h"

namespace jitscope::python {

/// Samples the stack of every Python thread, and the process's memory, from a thread of its own. That thread
/// never takes the interpreter lock, so it sees long calls into C as they happen and disturbs nothing.
class Sampler final : public SampleSource {
 public:
  /// The calling thread holds the interpreter lock, and counts as the main one. `dis` is that module. Throws
  /// UserError if the system does not allow sampling.
  static std::shared_ptr<Sampler> start(pybind11::handle dis, std::set<std::string> standard_modules);
  /// It needs the interpreter lock. What was sampled can still be taken.
  void stop();
  void name_thread(ThreadId thread, std::string name);

  SamplesTaken take() override;

  explicit Sampler(std::set<std::string> standard_modules);

 private:
  struct Thread {
    ThreadReader reader;
    /// Its time is accounted for up to here.
    int64_t until_ns = 0;
    ThreadReader::Reading reading;
    /// The position of its latest sample in the block.
    std::optional<size_t> latest;
  };

  void run();
  void sample_threads(int64_t time_ns);
  void sample_memory(int64_t time_ns);
  void list_threads();
  void extend(ThreadId id, Thread& thread, int64_t until_ns);
  void forget_stacks();

  int process_;
  PyInterpreterState* interpreter_ = PyInterpreterState_Get();
  uintptr_t main_state_;
  ThreadId main_thread_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopped_ = false;

  StackContext context_;
  std::map<ThreadId, Thread> threads_;
  std::map<ThreadId, std::string> names_;
  /// The first of the interpreter's threads when they were last listed; 0 if they must be listed again.
  uintptr_t listed_from_ = 0;
  MemorySnapshot list_memory_;
  SampleBlock block_;
  int64_t sampled_ns_;
  int64_t memory_sampled_ns_;
  int64_t peak_resident_bytes_;
};

}  // namespace jitscope::python
