#include "engine/python/capture/flow/loops.h"

#include <algorithm>
#include <ranges>

#include "engine/python/capture/flow/exits.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/mixed_locals.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr size_t most_versions = 6;
/// A loop that gathers scalars is not unrolled into more.
constexpr double most_nodes_for_a_list = 300;
constexpr double trips_if_unknown = 10;
/// A copy of a smaller body costs the compiler less than another try costs capture.
constexpr size_t nodes_of_a_bulky_body = 60;
constexpr double fewest_nodes_saved = 120;

}  // namespace

void Loops::replan(const OpenLoop& loop, LoopPlan plan) {
  tracer_.hints.loops[loop.location].plan = plan;
  throw Retrace{};
}

OpenLoop& Loops::open(int end) {
  Frame& frame = tracer_.path.frames.back();
  OpenLoop& loop =
      loops_.emplace_back(OpenLoop{.location = tracer_.path.location(), .end = end, .may_unroll = true});
  frame.loops.push_back(&loop);
  loop.nodes_before = tracer_.builder.node_count();
  loop.number = tracer_.trips.loops.size();
  tracer_.trips.loops.push_back({.trips = trips_if_unknown});
  if ((*frame.code)[frame.current].opcode == Opcode::next_or_jump) {
    auto* iterator = std::get_if<var::Iterator>(&iterator_in(frame.stack)->state);
    const RetraceHints::Loop& hint = tracer_.hints.loops[loop.location];
    if (iterator != nullptr && hint.is_bulky && hint.plan == LoopPlan::native) {
      iterator->is_unrolled = false;
      tracer_.path.save_contents();
    }
    try {
      loop.plan = best_plan_for(tracer_, iterator_in(frame.stack));
      loop.may_unroll =
          items_left(tracer_, iterator_in(frame.stack)).value_or(INT64_MAX) <= most_unrolled_iterations;
      tracer_.trips.loops[loop.number].trips =
          likely_items(tracer_, iterator_in(frame.stack)).value_or(trips_if_unknown);
    } catch (const Unsupported&) {
      loop.plan = LoopPlan::unrolled;  // Python will be asked for the first item, so no path comes round.
    }
    loop.is_plan_fixed = loop.plan != LoopPlan::native;
  }
  const TakenLoop* taken = frame.code->taken_loop();
  if (taken != nullptr && taken->head == frame.current) loop.may_unroll = false;
  loop.is_counted = loop.may_unroll && (*frame.code)[frame.current].opcode == Opcode::next_or_jump;
  // It may stop after three steps, however many its range allows.
  if (frame.code->can_leave_early(frame.current)) {
    tracer_.trips.loops[loop.number].trips =
        std::min(tracer_.trips.loops[loop.number].trips, trips_if_unknown);
  }
  if (!loop.is_plan_fixed) loop.plan = tracer_.hints.loops[loop.location].plan;
  return loop;
}

size_t Loops::nodes_in(const OpenLoop& loop) const {
  return tracer_.builder.node_count() - loop.nodes_before;
}

/// After the first iteration of a loop that is unrolled for being short.
void Loops::roll_up_if_bulky(const OpenLoop& loop) {
  Var source = iterator_in(tracer_.path.frames.back().stack);
  auto* iterator = std::get_if<var::Iterator>(&source->state);
  const double saved = static_cast<double>(nodes_in(loop)) * (tracer_.trips.loops[loop.number].trips - 1);
  RetraceHints::Loop& hint = tracer_.hints.loops[loop.location];
  if (iterator == nullptr || !iterator->is_unrolled || hint.is_bulky ||
      nodes_in(loop) < nodes_of_a_bulky_body || saved < fewest_nodes_saved) {
    return;
  }
  var::Iterator rolled = *iterator;
  rolled.is_unrolled = false;
  if (best_plan_for(tracer_, tracer_.make(std::move(rolled))) != LoopPlan::native) return;
  hint.is_bulky = true;
  throw Retrace{};
}

void Loops::mix_hinted_locals(const OpenLoop& loop) {
  Vars& locals = tracer_.path.frames.back().locals;
  for (const auto& [local, types] : tracer_.hints.loops[loop.location].mixed) {
    // Another function may be inlined at the same place.
    if (local >= locals.size()) continue;
    const std::set<LocalType> own = local_types_of(tracer_, locals[local]);
    if (!own.empty() && std::ranges::includes(types, own)) {
      locals[local] = as_mixed(tracer_, locals[local], types);
    }
  }
}

/// For a path that fits no version. A small body is better copied, since the copy tests no tags.
void Loops::look_for_mixed_locals(const OpenLoop& loop) {
  if (nodes_in(loop) < nodes_of_a_bulky_body) return;
  const Vars& now = tracer_.path.frames.back().locals;
  const Vars& before = versions_[&loop].back().path.frames.back().locals;
  bool has_new_hint = false;
  for (size_t local = 0; local < now.size(); ++local) {
    for (const LocalType type : types_to_mix(tracer_, before[local], now[local])) {
      has_new_hint = tracer_.hints.loops[loop.location].mixed[local].insert(type).second || has_new_hint;
      // Each would find that out in another try.
      for (const OpenLoop* outer : tracer_.path.frames.back().loops) {
        tracer_.hints.loops[outer->location].mixed[local].insert(type);
      }
    }
  }
  if (has_new_hint) throw Retrace{};
}

bool Loops::jump_to_version(OpenLoop& loop) {
  std::set<Route>& varying = tracer_.hints.loops[loop.location].varying;
  for (const Join& version : versions_[&loop]) {
    std::optional<std::set<Route>> routes = differences(tracer_, version.path, tracer_.path);
    if (!routes) continue;
    std::erase_if(*routes, [&](const Route& route) { return version.takes(route); });
    if (routes->empty()) {
      jump_to(tracer_, version, tracer_.path);
      tracer_.trips.loops[loop.number].comes_round = true;
      // A loop must be able to stop for Ctrl-C.
      tracer_.path = version.path;
      tracer_.path.restore_contents();
      if (!tracer_.builder.is_loop(version.path.block)) {
        tracer_.path.has_worked = true;
        tracer_.builder.mark_as_loop(
            version.path.block, add_exit(tracer_, ExitPlan::Kind::is_interrupted,
                                         snapshot_frames(tracer_, DeadLocals::dropped), Why::interrupted));
      }
      return true;
    }
    const size_t known = varying.size();
    varying.merge(*routes);
    if (varying.size() > known) throw Retrace{};
  }
  return false;
}

Loops::Outcome Loops::arrive() {
  Frame& frame = tracer_.path.frames.back();
  const std::optional<int> end = frame.code->end_of_loop(frame.current);
  if (!end) return {};
  const bool comes_round = !frame.loops.empty() && frame.loops.back()->location.back() == frame.current;
  OpenLoop& loop = comes_round ? *frame.loops.back() : open(*end);
  ++loop.iterations;
  if (loop.plan == LoopPlan::cut) {
    if (!comes_round) return {};
    return {.cut = loop.is_plan_fixed ? Why::loop_over_changing_length : Why::loop_changes_types};
  }
  if (loop.plan == LoopPlan::unrolled) {
    if (loop.is_plan_fixed && loop.iterations == 2) roll_up_if_bulky(loop);
    if (loop.is_plan_fixed) return {};
    if (loop.iterations > most_unrolled_iterations + 1) replan(loop, LoopPlan::native_for_good);
    if (++iterations_by_hint_ > 2 * most_unrolled_iterations) stop_unrolling();
    return {};
  }
  if (threads_.must_leave_before_iteration()) return {.cut = Why::threads_and_long_work};
  drop_dead_locals(tracer_, tracer_.path);
  tracer_.path.restore_contents();
  mix_hinted_locals(loop);
  tracer_.path.save_contents();
  if (!comes_round) tracer_.hints.loops[loop.location].varying.merge(likely_to_vary(tracer_, loop.end));
  if (jump_to_version(loop)) return {.has_ended = true};
  if (!versions_[&loop].empty()) {
    look_for_mixed_locals(loop);
    unroll_if_bulky(loop);
    // A list of arrays is of more use to the code that follows while the graph knows each of them.
    const auto nodes = static_cast<double>(nodes_in(loop));
    const bool stays_native = !loop.may_unroll || loop.plan == LoopPlan::native_for_good;
    const bool is_long =
        !loop.is_counted || nodes * tracer_.trips.loops[loop.number].trips > most_nodes_for_a_list;
    if (stays_native || is_long) {
      make_growing_lists_real(tracer_, versions_[&loop].back().path, tracer_.path, !stays_native);
    }
  }
  if (versions_[&loop].size() == most_versions) {
    replan(loop, loop.plan == LoopPlan::native && loop.may_unroll ? LoopPlan::unrolled : LoopPlan::cut);
  }
  const Join& version = versions_[&loop].emplace_back(
      make_join(tracer_, tracer_.path, tracer_.hints.loops[loop.location].varying));
  jump_to(tracer_, version, tracer_.path);
  tracer_.path = version.path;
  tracer_.builder.enter(version.path.block);
  return {};
}

void Loops::unroll_if_possible() {
  for (const Frame& frame : std::views::reverse(tracer_.path.frames)) {
    for (const OpenLoop* loop : std::views::reverse(frame.loops)) {
      if (loop->plan == LoopPlan::native && loop->may_unroll) replan(*loop, LoopPlan::unrolled);
    }
  }
}

void Loops::unroll_if_bulky(const OpenLoop& loop) {
  if (loop.plan == LoopPlan::native && tracer_.hints.loops[loop.location].is_bulky) {
    replan(loop, LoopPlan::unrolled);
  }
}

void Loops::unroll_bulky() {
  for (const Frame& frame : tracer_.path.frames) {
    for (const OpenLoop* loop : frame.loops) unroll_if_bulky(*loop);
  }
}

void Loops::stop_unrolling() {
  for (const Frame& frame : tracer_.path.frames) {
    for (const OpenLoop* loop : frame.loops) {
      if (loop->plan == LoopPlan::unrolled && !loop->is_plan_fixed) replan(*loop, LoopPlan::native_for_good);
    }
  }
}

}  // namespace jitscope::python
