#include "engine/python/dispatch/code_loops.h"

#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/dispatch/array_probe.h"
#include "engine/python/dispatch/touched_code.h"

namespace jitscope::python {
namespace {

/// A loop is hot once a probe has seen it take this much time of its own, in a fair share of its laps.
constexpr int64_t hot_ns = 8'000'000;
constexpr int64_t own_one_in = 4;
/// What recording a call takes beyond the call's time, at most.
constexpr int64_t toll_of_a_call_ns = 600;
/// A loop gains by inlining calls that take less than this, so their time counts as its own.
constexpr int64_t brief_call_ns = 6000;
constexpr int64_t longest_outer_lap_ns = 100'000'000;
constexpr int64_t fewest_laps = 2;
/// A loop waits no longer than this for one around it, which may have ended.
constexpr int64_t longest_wait_ns = 50'000'000;
constexpr int most_idle_arrivals = 64;

}  // namespace

CodeLoops::CodeLoops(py::handle code, const Unit* jitted)
    : stops_(code, *this), loops_(stops_.loops().size()) {
  if (jitted != nullptr) {
    jitted_ = jitted->id();
    own_settings_ = jitted->own_settings();
  }
  const std::vector<LoopStatement>& statements = stops_.loops();
  for (size_t inner = 0; inner < statements.size(); ++inner) {
    for (size_t outer = 0; outer < inner; ++outer) {
      if (statements[outer].covers(statements[inner].last_unit)) loops_[inner].outer = outer;
    }
  }
  // A profile has found the hot ones already, unless their lines have moved.
  const auto is_profiled = [&](const LoopStatement& each) { return is_profiled_loop(code, each.line); };
  const bool skips_the_rest =
      jitted == nullptr && touches_only_the_profiled() && std::ranges::any_of(statements, is_profiled);
  for (size_t position = 0; position < statements.size(); ++position) {
    const LoopStatement& statement = statements[position];
    LivePolicy::shared().profile_use().note_defined(name_of_loop(name_of_code(code), statement.line));
    if (jitted == nullptr && is_profiled(statement)) {
      loops_[position].state = Loop::State::chosen;
    } else if (skips_the_rest &&
               !SettingsStore::shared().profile()->names(name_of_loop(name_of_code(code), statement.line))) {
      loops_[position].state = Loop::State::rejected;
    }
  }
}

std::vector<LoopDispatcher*> CodeLoops::dispatchers() const {
  std::vector<LoopDispatcher*> found;
  for (const Loop& loop : loops_) {
    if (loop.dispatcher) found.push_back(loop.dispatcher.get());
  }
  return found;
}

// Only their arrivals tell that it has been left and entered again.
void CodeLoops::arm_with_outer_loops(size_t position) {
  for (std::optional<size_t> each = position; each; each = loops_[*each].outer) {
    loops_[*each].idle_arrivals = 0;
    stops_.arm(*each);
  }
}

bool CodeLoops::note_sighting(int unit) {
  bool has_begun = false;
  for (size_t position = 0; position < loops_.size(); ++position) {
    Loop& loop = loops_[position];
    if (!stops_.loops()[position].covers(unit)) continue;
    if (loop.state == Loop::State::idle && ++loop.sightings >= loop.sightings_for_a_probe) {
      loop.state = Loop::State::probed;
      has_begun = has_begun || loop.sightings == 1;
    }
    const bool is_resting = loop.dispatcher && loop.dispatcher->is_resting(call_clock.now_ns());
    if (loop.state == Loop::State::idle || loop.state == Loop::State::rejected || is_resting) continue;
    arm_with_outer_loops(position);
  }
  return has_begun;
}

void CodeLoops::end_probe(Loop& loop) {
  loop.state = Loop::State::idle;
  loop.probe = {};
  loop.thread_ns = 0;
  loop.sightings_for_a_probe = 2 * loop.sightings + 8;
}

size_t CodeLoops::best_around(size_t position) const {
  for (std::optional<size_t> each = loops_[position].outer; each; each = loops_[*each].outer) {
    const Loop& outer = loops_[*each];
    const bool is_quick = outer.probe.count > 0 && outer.probe.total_ns / outer.probe.count < hot_ns;
    if (outer.state != Loop::State::probed || !is_quick) break;
    position = *each;
  }
  return position;
}

bool CodeLoops::waits_for_outer_loop(const Loop& loop, int64_t time_ns) const {
  for (std::optional<size_t> each = loop.outer; each; each = loops_[*each].outer) {
    const Loop& outer = loops_[*each];
    const bool is_under_way =
        outer.state == Loop::State::chosen || (outer.dispatcher && outer.dispatcher->is_learning());
    if (is_under_way && time_ns - outer.arrived_ns < longest_wait_ns) return true;
  }
  return false;
}

LoopWatcher::Answer CodeLoops::probe(size_t position, RunningFrame frame, int64_t time_ns) {
  Loop& loop = loops_[position];
  Laps& laps = loop.probe;
  if (!laps.add(frame, time_ns)) {
    if (loop.thread_ns == 0) loop.thread_ns = thread_time_ns();
    laps.start(frame, time_ns);
  }
  const bool has_inner_loop = position + 1 < loops_.size() && loops_[position + 1].outer == position;
  // Only the loop can keep arrays on a device from one call to the next.
  const bool may_use_a_device = !global_settings().device.is_cpu() || global_settings().devices.has_several();
  const bool inlines_calls =
      laps.others_ns < laps.calls * brief_call_ns || (may_use_a_device && !has_inner_loop);
  const int64_t others_ns = inlines_calls ? 0 : laps.others_ns;
  const int64_t own_ns = laps.total_ns - others_ns - (inlines_calls ? 0 : laps.calls * toll_of_a_call_ns);
  if (laps.total_ns < hot_ns || laps.count < fewest_laps) return Answer::go_on;
  // A trial of so long an iteration could lose too much, and the loops inside it are quicker to try.
  if (own_ns * own_one_in < laps.total_ns ||
      (has_inner_loop && laps.total_ns / laps.count > longest_outer_lap_ns)) {
    end_probe(loop);
    return Answer::go_on;
  }
  if (own_ns < hot_ns) return Answer::go_on;
  const bool mostly_waits = thread_time_ns() - loop.thread_ns - others_ns < own_ns / own_one_in;
  if (mostly_waits) {
    end_probe(loop);
    return Answer::go_on;
  }
  // It keeps its heat, and the next sighting arms it again.
  if (time_ns < CallStack::of_this_thread().patience().until_ns || waits_for_outer_loop(loop, time_ns)) {
    return disarm(position);
  }
  const size_t best = best_around(position);
  loops_[best].state = Loop::State::chosen;
  if (best == position) return Answer::stop;
  // If the other takes it over, its time is no longer its own.
  laps = {};
  loop.thread_ns = 0;
  return disarm(position);
}

LoopWatcher::Answer CodeLoops::arrive(size_t position, RunningFrame frame) noexcept {
  const CallStack& stack = CallStack::of_this_thread();
  if (jitted_ != 0 && !stack.is_inside(jitted_)) return disarm(position);
  // Even reading its code could overflow a stack that the program itself fits.
  if (!stack.has_room() || stack.is_deep()) return disarm(position);
  const int64_t time_ns = call_clock.now_ns();
  Loop& loop = loops_[position];
  loop.arrived_ns = time_ns;
  // Once one loop has marked a new frame, the others could not tell it from the last call's.
  const bool is_new = !frame.is_marked();
  for (size_t left = is_new ? 0 : position + 1;
       left < loops_.size() && (is_new || loops_[left].outer >= position); ++left) {
    loops_[left].probe.stop();
    if (loops_[left].dispatcher) loops_[left].dispatcher->note_left();
  }
  const bool is_active = loop.state == Loop::State::probed || loop.state == Loop::State::chosen ||
                         (loop.dispatcher && !loop.dispatcher->is_resting(time_ns));
  if (!is_active) return ++loop.idle_arrivals > most_idle_arrivals ? disarm(position) : Answer::go_on;
  for (std::optional<size_t> outer = loop.outer; outer; outer = loops_[*outer].outer) {
    loops_[*outer].idle_arrivals = 0;
  }
  if (loop.state == Loop::State::probed) return probe(position, frame, time_ns);
  if (loop.dispatcher && loop.dispatcher->count_iteration(frame, time_ns)) return Answer::go_on;
  const CallStack::Patience patience = stack.patience();
  return patience.covers_all && time_ns < patience.until_ns ? disarm(position) : Answer::stop;
}

// Those inside it would not hear that they were left.
LoopWatcher::Answer CodeLoops::disarm(size_t position) {
  for (size_t each = position; each < loops_.size() && (each == position || loops_[each].outer >= position);
       ++each) {
    loops_[each].probe.stop();
    if (loops_[each].dispatcher) loops_[each].dispatcher->note_left();
    stops_.disarm(each);
  }
  return Answer::disarm;
}

void CodeLoops::promote(size_t position, RunningFrame frame) {
  Loop& loop = loops_[position];
  loop.state = Loop::State::rejected;
  if (frame.has_other_namespace() || !PyDict_CheckExact(frame.globals())) return;
  const LoopStatement& statement = stops_.loops()[position];
  auto dispatcher = std::make_unique<LoopDispatcher>(frame, statement, own_settings_);
  if (jitted_ == 0 && search_loop(dispatcher->code(), frame) == Evidence::none) return end_probe(loop);
  loop.dispatcher = std::move(dispatcher);
  loop.state = Loop::State::served;
  Unit* around = LivePolicy::shared().find(CallStack::of_this_thread().function());
  if (around != nullptr && !around->info().is_loop() &&
      around->code().ptr() == code_as_compiled(frame.code())) {
    around->status.note_timed_loop(statement.line);
  }
}

bool CodeLoops::stop(size_t position, RunningFrame frame) noexcept {
  // The program may free a jitted function from inside its loop.
  const std::shared_ptr<CodeLoops> alive = weak_from_this().lock();
  Loop& loop = loops_[position];
  try {
    if (loop.state == Loop::State::chosen) promote(position, frame);
    return !loop.dispatcher || loop.dispatcher->take_over(frame);
  } catch (const std::exception&) {
    set_python_error();
    return false;
  }
}

}  // namespace jitscope::python
