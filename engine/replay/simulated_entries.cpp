#include "engine/replay/simulated_entries.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace jitscope::replay {
namespace {

constexpr size_t most_fits = 64;

}  // namespace

SimulatedEntries::SimulatedEntries(Model& model, Apply apply)
    : model_(model),
      apply_(std::move(apply)),
      fit_mask_(std::min(std::bit_ceil(model.recording.schemas.size()), most_fits) - 1) {}

void SimulatedEntries::begin_process() {
  compiler_free_at_ns_ = INT64_MIN;
  set_up_.clear();
}

void SimulatedEntries::adopt(FunctionId function, const EntryCache& cache) {
  for (const EntryCache::Entries* list : {&cache.entries(), &cache.refusals()}) {
    for (const auto& entry : *list) {
      entry->attachment = std::make_shared<Built>(Built{.cost = model_.costs.of(function, *entry->pattern),
                                                        .has_run = entry->code == CodeState::ready,
                                                        .fits = std::vector<Fit>(fit_mask_ + 1)});
    }
  }
}

bool SimulatedEntries::capture(const FunctionPolicy& policy, Call& call) {
  Pattern pattern = model_.captures.capture(call, policy);
  const BuildCost cost = model_.costs.of(call.function, pattern);
  const int64_t allowance_ns = policy.capture_allowance_ns(call.start_ns);
  if (cost.was_abandoned && cost.capture_ns > allowance_ns) {
    apply_(call.function, input::Abandoned{allowance_ns}, call.start_ns);
    call.overhead_ns += allowance_ns;
    return false;
  }
  pattern.nodes = cost.nodes;
  const EntryId id = ++last_entry_;
  apply_(call.function,
         input::Captured{id, std::make_shared<const Pattern>(std::move(pattern)), cost.capture_ns},
         call.start_ns);
  call.overhead_ns += cost.capture_ns;
  CacheEntry* held = policy.cache().find(id);
  if (held != nullptr) call.entry = id;
  const bool is_estimated = held != nullptr && cost.is_estimate;
  if (held == nullptr) held = policy.cache().find_refusal(id);
  if (held != nullptr) {
    held->attachment = std::make_shared<Built>(Built{.cost = cost, .fits = std::vector<Fit>(fit_mask_ + 1)});
  }
  return is_estimated;
}

void SimulatedEntries::compile(const CacheEntry& entry, Call& call, bool waits) {
  Built& own = built(entry);
  const int64_t now_ns = call.start_ns + call.overhead_ns;
  if (set_up_.insert(call.device).second) own.setup_ns += model_.costs.setup_ns(call.device);
  const int64_t duration_ns = own.cost.compile_ns + own.setup_ns;
  if (waits) {
    call.overhead_ns += duration_ns;
    install(call.function, entry, true, now_ns + duration_ns);
  } else {
    own.done_at_ns = compiler_free_at_ns_ = std::max(now_ns, compiler_free_at_ns_) + duration_ns;
  }
}

void SimulatedEntries::install(FunctionId function, const CacheEntry& entry, bool has_waited,
                               int64_t now_ns) {
  const Built& own = built(entry);
  const int64_t duration_ns = own.cost.compile_ns + own.setup_ns;
  apply_(function,
         input::Compiled{entry.id, own.cost.compiles, own.cost.bytes, duration_ns,
                         has_waited ? duration_ns : 0, own.setup_ns},
         now_ns);
}

void SimulatedEntries::note_run(const FunctionPolicy& policy, const CacheEntry& entry, Call& call) {
  Built& own = built(entry);
  if (own.idle.note(call, policy)) apply_(call.function, input::Idled{entry.id}, call.start_ns);
  if (std::exchange(own.has_run, true) || own.cost.later_ns == 0) return;
  const BuildCost cost = own.cost;
  const int64_t waited_ns = policy.measures() ? 0 : cost.later_ns;
  call.overhead_ns += waited_ns;
  call.flags |= Call::disturbed;
  apply_(call.function, input::Grew{entry.id, cost.later_nodes, cost.later_bytes, cost.later_ns, waited_ns},
         call.start_ns);
}

}  // namespace jitscope::replay
