#include "engine/python/dispatch/unfused_side.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/python/dispatch/device_call.h"
#include "engine/python/dispatch/resume.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

bool has_array_work(const ContinuationCache::Place& place) {
  return std::ranges::any_of(place.parts.items(), [](const auto& part) { return part->has_work(); });
}

}  // namespace

void UnfusedSide::note_left_to_python(const Fallback& why, const CallState& state) {
  if (!state.call.device.is_cpu()) unit_.status.note_host_work(why, state.call.device);
  if (state.covers_arrays) unit_.status.note_full_precision(why);
}

std::shared_ptr<GraphPart> UnfusedSide::build(Slots& slots, const CallState& state, bool widens) {
  const Widener takes_as_input = [&](const Symbol& symbol) {
    if (state.wants_constants) return false;
    return (widens && symbol.kind != Symbol::Kind::length) || unit_.policy().takes_as_input(symbol);
  };
  numpy();
  // What it calls is inlined whatever its mode, so that arrays need not visit the host on the way.
  Capture captured = capture(slots, takes_as_input, unit_.codes, true);
  auto part = std::make_shared<GraphPart>(captured, CompiledGraph::Fusion::within_ops);
  if (const auto* why = std::get_if<Fallback>(&captured.outcome)) note_left_to_python(*why, state);
  unit_.mark_inlined(captured.inlined);
  return part;
}

std::shared_ptr<GraphPart> UnfusedSide::find(const LiveFrames& frames, Slots& slots, CallState& state) {
  ContinuationCache& graphs = state.wants_constants ? graphs_with_constants_ : graphs_;
  ContinuationCache::Place& place = graphs.place_of(frames);
  std::shared_ptr<GraphPart> part = place.find(slots);
  if (part && !part->is_pending()) return part->executable() == nullptr ? nullptr : part;

  const int64_t start_ns = now_ns();
  if (!part) {
    // Giving up on array work in mixed precision would change its dtypes, not only its speed.
    const bool must_go_on = state.covers_arrays && has_array_work(place);
    if (!must_go_on && !graphs.may_capture(place, state.has_split)) {
      const Fallback why = fallback_at(frames, Why::continuation_keeps_changing);
      unit_.status.note_fallback(why);
      if (state.covers_arrays) unit_.status.note_full_precision(why);
      return nullptr;
    }
    part = build(slots, state, place.captures > 0);
    graphs.add(place, part, state.has_split);
  }
  // What a handler raises must pass through the frames, which only Python can run.
  using AtSignal = CompiledGraph::AtSignal;
  state.has_stopped_waiting =
      !part->wait_for_compile(frames.empty() ? AtSignal::run_handlers : AtSignal::stop_waiting);
  const std::optional<CompiledGraph::Compiled> ended =
      state.has_stopped_waiting ? std::nullopt : part->collect();
  if (ended && !ended->result.executable) note_left_to_python({.reason = ended->result.error}, state);
  state.was_held_up = true;
  state.call.overhead_ns += now_ns() - start_ns;
  // Other threads ran during the compile, so what the guards read may be stale.
  return part->executable() != nullptr && part->fits(slots) ? part : nullptr;
}

py::object UnfusedSide::run(const VectorCall& vector_call, CallState& state) {
  Call& call = state.call;
  if (!call.device.is_cpu() && call.has(Call::to_be_timed)) prepare_sample_on_device(call);
  Slots slots(vector_call);
  const std::shared_ptr<GraphPart> start = find({}, slots, state);
  CapturedGraph::Outcome outcome;
  if (start) outcome = start->run_in(unit_, slots, call);
  slots.forget_fetched();
  if (outcome.declined) note_left_to_python({.reason = *outcome.declined}, state);
  if (outcome.exit == nullptr) {
    if (!call.device.is_cpu()) ++DeviceMeter::of_this_thread().counts.host_fallbacks;
    return {};
  }
  py::object result = resume(unit_, std::move(outcome), state,
                             [&](const LiveFrames& frames, Slots& own) { return find(frames, own, state); });
  if (state.was_held_up) call.flags |= Call::disturbed;
  return result;
}

}  // namespace jitscope::python
