#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/python/dispatch/loop_dispatcher.h"

namespace jitscope::python {

/// The loops of one code object. Those in which a frame has been seen are timed for a moment, and one that
/// takes much time of its own gets a LoopDispatcher.
class CodeLoops final : public LoopWatcher, public std::enable_shared_from_this<CodeLoops> {
 public:
  /// With a `jitted` unit, which must outlive its calls, they are taken over only inside those.
  CodeLoops(py::handle code, const Unit* jitted);

  /// A frame of the code has been found at that code unit. Gives whether a loop has begun to be timed.
  bool note_sighting(int unit);
  [[nodiscard]] std::vector<LoopDispatcher*> dispatchers() const;

  Answer arrive(size_t position, RunningFrame frame) noexcept override;
  bool stop(size_t position, RunningFrame frame) noexcept override;

 private:
  struct Loop {
    enum class State : uint8_t { idle, probed, chosen, served, rejected };

    State state = State::idle;
    std::optional<size_t> outer;
    int64_t sightings = 0;
    int64_t sightings_for_a_probe = 1;
    Laps probe;
    /// What the thread's clock showed when the probe began.
    int64_t thread_ns = 0;
    /// Arrivals since a loop inside it last needed to hear of them.
    int idle_arrivals = 0;
    int64_t arrived_ns = 0;
    std::unique_ptr<LoopDispatcher> dispatcher;
  };

  void arm_with_outer_loops(size_t position);
  Answer disarm(size_t position);
  Answer probe(size_t position, RunningFrame frame, int64_t time_ns);
  void end_probe(Loop& loop);
  /// The outermost loop around it that comes round often enough to be timed, or itself.
  [[nodiscard]] size_t best_around(size_t position) const;
  [[nodiscard]] bool waits_for_outer_loop(const Loop& loop, int64_t time_ns) const;
  void promote(size_t position, RunningFrame frame);

  FunctionId jitted_ = 0;
  std::optional<std::vector<Assignment>> own_settings_;
  LoopStops stops_;
  std::vector<Loop> loops_;
};

}  // namespace jitscope::python
