#include "engine/replay/reproduction.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/replay/ledger.h"

namespace jitscope::replay {
namespace {

/// The policy is told nothing of it.
void take_device_work(const FunctionStats& recorded, FunctionStats& stats) {
  using Stats = FunctionStats;
  for (const auto time : {&Stats::transfer_seconds, &Stats::launch_seconds, &Stats::kernel_seconds}) {
    stats.*time = recorded.*time;
  }
  for (const auto count : {&Stats::transfers, &Stats::launches, &Stats::replays, &Stats::host_fallbacks}) {
    stats.*count = recorded.*count;
  }
}

/// Nor of the calls that a loop's graph inlined. They are counted as graph calls, with no record and no hit.
void take_inlined_calls(const FunctionStats& recorded, FunctionStats& stats) {
  const int64_t inlined = recorded.calls - stats.calls;
  if (inlined <= 0 || recorded.graph_calls - stats.graph_calls != inlined || recorded.hits != stats.hits) {
    return;
  }
  stats.calls += inlined;
  stats.graph_calls += inlined;
}

class Reproduction {
 public:
  explicit Reproduction(const Recording& recording)
      : recording_(recording),
        routes_(recording.calls.size(), not_begun),
        ledger_([this](FunctionId function, const Decision& decision) {
          if (const auto* evicted = std::get_if<Evicted>(&decision)) note(function, *evicted);
        }) {}

  Outcome run() {
    for (const Recording::Step& step : recording_.steps) {
      if (step.kind == Recording::Step::Kind::input) {
        take(recording_.journal[step.index]);
      } else if (step.is_of_a_call()) {
        take(step);
      } else {
        ledger_.end_process();
        called_.clear();
        last_called_ = 0;
      }
    }
    for (const auto& [entry, cause] : recording_.evictions) check(evictions_[entry] == cause);
    Outcome outcome = ledger_.close(recording_);
    for (Outcome::Function& function : outcome.functions) {
      take_device_work(recording_.functions.at(function.id), function.stats);
      take_inlined_calls(recording_.functions.at(function.id), function.stats);
    }
    outcome.is_reproduction = true;
    outcome.decisions = decisions_;
    outcome.differences = differences_;
    outcome.self_ns = self_ns_;
    return outcome;
  }

 private:
  static constexpr uint16_t not_begun = UINT16_MAX;

  void check(bool agrees) {
    ++decisions_;
    differences_ += agrees ? 0 : 1;
  }

  void note(FunctionId function, const Evicted& evicted) {
    evictions_[evicted.entry] = evicted.cause;
    // A program reports on a function only from its first call in the recording.
    if (called_.contains(function) && !recording_.evictions.contains(evicted.entry)) check(false);
  }

  void take(const Journaled& journaled) {
    const Ledger::Account* account = ledger_.account(journaled.function);
    const FunctionPolicy* policy = account == nullptr ? nullptr : account->policy;
    const auto* captured = std::get_if<input::Captured>(&journaled.input);
    // If another thread got in during the capture, the state that allowed it is gone.
    if (captured != nullptr && policy != nullptr && captured->allowed_at + 1 == journaled.tick) {
      check(policy->may_capture(journaled.time_ns) &&
            std::ranges::all_of(captured->pattern->symbols, [&](const Symbol& symbol) {
              return policy->takes_as_input(symbol) == symbol.is_wanted;
            }));
    }
    if (const auto* ordered = std::get_if<input::Ordered>(&journaled.input);
        ordered != nullptr && policy != nullptr) {
      const Call call{.start_ns = journaled.time_ns,
                      .entry = ordered->entry,
                      .size_class = ordered->size_class,
                      .flags = ordered->is_hit ? Call::hit : Call::miss};
      using enum FunctionPolicy::Compile;
      check(policy->when_to_compile(call) == (ordered->waits ? at_once : in_background));
    }
    ledger_.apply(journaled.function, journaled.input, journaled.time_ns);
  }

  void take(const Recording::Step& step) {
    const Call& recorded = recording_.calls[step.index];
    Ledger::Account* account = ledger_.account(recorded.function);
    if (account == nullptr || account->policy == nullptr) return;
    Call call = recorded;
    call.flags &= ~Call::decisions;
    uint16_t& route = routes_[step.index];
    if (step.kind == Recording::Step::Kind::begin) {
      if (call.function != last_called_) called_.insert(last_called_ = call.function);
      account->policy->begin(call);
      route = call.flags & Call::decisions;
      return;
    }
    call.flags |= route == not_begun ? recorded.flags & Call::decisions & ~Call::sample : route;
    account->policy->finish(call);
    check(call.flags == recorded.flags);
    account->tally.add(call);
    self_ns_ += call.duration_ns - call.children_ns;
  }

  const Recording& recording_;
  /// By call: what the policy decided when it began.
  std::vector<uint16_t> routes_;
  std::map<EntryId, std::string> evictions_;
  std::set<FunctionId> called_;
  FunctionId last_called_ = 0;
  int64_t decisions_ = 0;
  int64_t differences_ = 0;
  int64_t self_ns_ = 0;
  Ledger ledger_;
};

}  // namespace

Outcome reproduce(const Recording& recording) { return Reproduction(recording).run(); }

}  // namespace jitscope::replay
