#include "engine/replay/unrecorded_calls.h"

#include <algorithm>
#include <cmath>

#include "engine/core/clock.h"
#include "engine/replay/nesting.h"
#include "engine/replay/tolls.h"

namespace jitscope::replay {

UnrecordedCalls::UnrecordedCalls(const Recording& recording, const PlainTimes& plain)
    : recording_(recording), let_go_(find_let_go(recording, plain)) {
  std::map<uint32_t, double> inside_ns;
  for_each_nested_call(recording, [&](uint32_t index, std::optional<uint32_t> caller) {
    const Call& call = recording.calls[index];
    auto total_ns =
        static_cast<double>(plain.self(index).value_or(Estimate{call.run_ns() - call.children_ns}).ns);
    if (const auto inside = inside_ns.extract(index)) total_ns += inside.mapped();
    const auto add = [&](Use& use) {
      use.calls += call.iterations;
      use.plain_ns += total_ns;
    };
    if (call.side() == Side::eager) add(callers_[call.function].all);
    if (!caller) return;
    inside_ns[*caller] += total_ns;
    const Call& around = recording.calls[*caller];
    if (around.side() == Side::eager) add(callers_[around.function].callees[call.function]);
  });
  for (const auto& [id, stats] : recording.functions) counted_[id] = stats.graph_calls;
  for (const Call& call : recording.calls) {
    counted_[call.function] -= call.has(Call::ran_graph) ? call.iterations : 0;
  }
  std::erase_if(counted_, [&](const auto& each) { return each.second <= 0 || recording.dropped > 0; });
}

std::set<FunctionId> UnrecordedCalls::callees_of(FunctionId function) const {
  std::set<FunctionId> found;
  for (std::vector waiting{function}; !waiting.empty();) {
    const auto caller = callers_.find(waiting.back());
    waiting.pop_back();
    if (caller == callers_.end()) continue;
    for (const auto& [callee, use] : caller->second.callees) {
      if (found.insert(callee).second) waiting.push_back(callee);
    }
  }
  return found;
}

void UnrecordedCalls::spread(FunctionId function, const Moves& moves, Stats& stats,
                             std::set<FunctionId>& around) const {
  constexpr size_t deepest = 8;
  const auto caller = callers_.find(function);
  if (caller == callers_.end() || caller->second.all.calls == 0 || caller->second.all.plain_ns <= 0 ||
      around.size() == deepest || !around.insert(function).second) {
    return;
  }
  const auto& [all, callees] = caller->second;
  for (const auto& [callee, use] : callees) {
    const double expected = use.calls / all.calls * static_cast<double>(moves.to_eager);
    const double unseen =
        expected - static_cast<double>(moves.seen.contains(callee) ? moves.seen.at(callee) : 0);
    if (unseen < 0.5 || !stats.contains(callee) || around.contains(callee) ||
        recording_.functions.at(callee).is_partial) {
      continue;
    }
    const double share = std::min(1.0, use.plain_ns / all.plain_ns) * unseen / expected;
    const Moves theirs{std::llround(std::min(unseen, 1e15)),
                       std::llround(share * static_cast<double>(moves.to_eager_ns))};
    const double seconds = std::min(to_seconds(theirs.to_eager_ns), stats[function]->self_seconds);
    stats[function]->self_seconds -= seconds;
    stats[callee]->self_seconds += seconds;
    stats[callee]->total_seconds += seconds;
    stats[callee]->calls += theirs.to_eager;
    stats[callee]->eager_calls += theirs.to_eager;
    spread(callee, theirs, stats, around);
  }
  around.erase(function);
}

void UnrecordedCalls::add_let_go(const std::map<FunctionId, Moves>& moves, Stats& stats) const {
  for (const auto& [id, own] : let_go_) {
    if (!stats.contains(id) || !moves.contains(id) || !moves.at(id).keeps_counts) continue;
    const int64_t unseen = std::max<int64_t>(0, own.calls - stats[id]->calls);
    stats[id]->is_partial = false;
    stats[id]->calls += unseen;
    stats[id]->eager_calls += unseen;
    double seconds = to_seconds(own.self_ns) * static_cast<double>(unseen);
    if (stats.contains(own.host)) {
      stats[own.host]->self_seconds -= seconds = std::min(seconds, stats[own.host]->self_seconds);
    }
    stats[id]->self_seconds += seconds;
    stats[id]->total_seconds += seconds;
  }
}

Estimate UnrecordedCalls::add_to(Outcome& outcome, const std::map<FunctionId, Moves>& moves) const {
  Stats stats;
  for (Outcome::Function& function : outcome.functions) stats[function.id] = &function.stats;
  std::map<FunctionId, double> graph_iterations;
  std::map<FunctionId, double> moved_iterations;
  for (const auto& [id, recorded] : recording_.functions) {
    if (!recorded.is_loop() || counted_.empty()) continue;
    for (const FunctionId callee : callees_of(id)) {
      graph_iterations[callee] += static_cast<double>(recorded.graph_calls);
      moved_iterations[callee] += static_cast<double>(moves.contains(id) ? moves.at(id).to_eager : 0);
    }
  }
  for (const auto& [id, own] : stats) {
    const double kept = 1 - moved_iterations[id] / std::max(1.0, graph_iterations[id]);
    const int64_t counted =
        counted_.contains(id) ? std::llround(static_cast<double>(counted_.at(id)) * kept) : 0;
    const int64_t inlined = counted + (moves.contains(id) ? moves.at(id).into_loops : 0);
    own->calls += inlined;
    own->graph_calls += inlined;
  }
  std::map<FunctionId, int64_t> calls_before;
  for (const auto& [id, own] : stats) calls_before[id] = own->calls;
  for (const auto& [id, own] : moves) {
    std::set<FunctionId> around;
    if (own.to_eager > 0 && stats.contains(id)) spread(id, own, stats, around);
  }
  add_let_go(moves, stats);
  Estimate tolls;
  for (const auto& [id, own] : stats) {
    // `auto` would let go whatever cost that much.
    if (own->is_loop() || !moves.contains(id) || !moves.at(id).keeps_counts) continue;
    const int64_t toll_ns =
        std::min<int64_t>(own->calls - calls_before[id], int64_t{1} << 40) * toll_of_a_call_ns;
    own->self_seconds += to_seconds(toll_ns);
    own->total_seconds += to_seconds(toll_ns);
    tolls += {toll_ns, toll_ns / 2};
  }
  return tolls;
}

}  // namespace jitscope::replay
