#include "engine/policy/function_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/policy/tally.h"

namespace jitscope {

const FunctionPolicy::Entry* FunctionPolicy::find(EntryId id) const {
  const auto found = std::ranges::find(entries_, id, &Entry::id);
  return found == entries_.end() ? nullptr : &*found;
}

FunctionPolicy::Entry* FunctionPolicy::find(EntryId id) {
  return const_cast<Entry*>(std::as_const(*this).find(id));
}

void FunctionPolicy::configure(const Settings& settings) {
  // Whoever changes a setting expects the function to try again under it.
  if (settings != settings_) spent_ns_ = 0;
  settings_ = settings;
  enforce_limits(0);
  for (Entry& entry : entries_) decide(entry);
}

bool FunctionPolicy::uses_graphs() const {
  return settings_.mode == Mode::graph ||
         (settings_.mode == Mode::automatic && instructions_ >= settings_.min_instructions);
}

bool FunctionPolicy::may_capture() const {
  const auto earned_ns = saved_ns_ + static_cast<int64_t>(spending_share * static_cast<double>(running_ns_));
  return settings_.mode == Mode::graph || spent_ns_ < free_spending_ns + earned_ns;
}

void FunctionPolicy::on_captured(int64_t duration_ns) {
  spent_ns_ += std::max(duration_ns, least_capture_cost_ns);
}

bool FunctionPolicy::admit(EntryId id, int64_t nodes, bool drives_children) {
  if (settings_.limit_size != 0 && nodes > settings_.limit_size) return false;
  // If the last entry was never used again, this one probably will not be either.
  const bool doubtful = !entries_.empty() && entries_.back().hits == 0;
  entries_.push_back({.id = id,
                      .nodes = nodes,
                      .last_used = count_use(),
                      .waits_for_children = drives_children,
                      .waits_for_a_hit = doubtful});
  enforce_limits(id);
  return true;
}

void FunctionPolicy::on_grown(EntryId id, int64_t nodes, int64_t compile_ns) {
  spent_ns_ += compile_ns;
  if (Entry* entry = find(id)) entry->nodes += nodes;
  enforce_limits(id);
}

int64_t FunctionPolicy::count_use() {
  if (++uses_so_far_ % uses_per_halving == 0) {
    for (Entry& entry : entries_) entry.uses /= 2;
  }
  return uses_so_far_;
}

void FunctionPolicy::on_hit(EntryId id) {
  Entry* entry = find(id);
  if (entry == nullptr) return;
  ++entry->hits;
  ++entry->uses;
  entry->last_used = count_use();
  entry->waits_for_a_hit = false;
}

FunctionPolicy::Compile FunctionPolicy::when_to_compile(EntryId id) const {
  const Entry* entry = find(id);
  if (entry == nullptr || entry->code != Code::absent) return Compile::not_now;
  if (settings_.mode == Mode::graph) return Compile::at_once;
  return entry->waits_for_children || entry->waits_for_a_hit ? Compile::not_now : Compile::in_background;
}

void FunctionPolicy::on_compiled(EntryId id, int64_t duration_ns, bool succeeded) {
  spent_ns_ += duration_ns;
  if (Entry* entry = find(id)) entry->code = succeeded ? Code::ready : Code::failed;
}

bool FunctionPolicy::needs_sample(const Entry& entry, Side side) const {
  return std::ssize(entry.samples[static_cast<size_t>(side)]) < settings_.sample_count;
}

FunctionPolicy::Route FunctionPolicy::route(EntryId id) const {
  const Entry* entry = find(id);
  if (entry == nullptr || entry->code == Code::failed) return {};
  if (entry->code == Code::absent) return {.is_learning = !entry->waits_for_a_hit};
  if (settings_.mode == Mode::graph) return {.side = Side::graph};
  if (entry->verdict) return {.side = entry->verdict->side};
  const Side side = needs_sample(*entry, Side::graph) ? Side::graph : Side::eager;
  return {.side = side, .is_sample = entry->is_warm, .is_learning = true};
}

void FunctionPolicy::on_finished(const Call& call, bool children_learning) {
  running_ns_ += call.run_ns();
  Entry* entry = find(call.entry);
  if (entry == nullptr || call.has(Call::raised)) return;
  if (!children_learning) entry->waits_for_children = false;
  if (call.side() == Side::graph) {
    entry->is_warm = true;
    if (entry->verdict) {
      saved_ns_ += std::max<int64_t>(0, entry->verdict->eager_ns - entry->verdict->graph_ns);
    }
  }
  if (call.has(Call::sample) && needs_sample(*entry, call.side())) take_sample(*entry, call);
}

void FunctionPolicy::take_sample(Entry& entry, const Call& call) {
  entry.samples[static_cast<size_t>(call.side())].push_back(call.run_ns());
  entry.eager_contains_compiled = entry.eager_contains_compiled || call.has(Call::contains_compiled);
  listener_(Sampled{entry.id, call.side(), call.run_ns()});
  decide(entry);
}

void FunctionPolicy::decide(Entry& entry) {
  if (needs_sample(entry, Side::graph) || needs_sample(entry, Side::eager)) {
    entry.verdict.reset();
    return;
  }
  const int64_t graph_ns = median(entry.samples[static_cast<size_t>(Side::graph)]);
  const int64_t eager_ns = median(entry.samples[static_cast<size_t>(Side::eager)]);
  const bool eager_serves =
      static_cast<double>(graph_ns) * (1 + settings_.adj_coef) > static_cast<double>(eager_ns);
  const Side side = eager_serves ? Side::eager : Side::graph;
  const bool changed = !entry.verdict || entry.verdict->side != side;
  entry.verdict = {entry.id, side, graph_ns, eager_ns, settings_.adj_coef, entry.eager_contains_compiled};
  if (changed) listener_(*entry.verdict);
}

const char* FunctionPolicy::exceeded_limit() const {
  if (settings_.limit_count != 0 && std::ssize(entries_) > settings_.limit_count) return "limit_count";
  int64_t nodes = 0;
  for (const Entry& entry : entries_) nodes += entry.nodes;
  return settings_.limit_size != 0 && nodes > settings_.limit_size ? "limit_size" : nullptr;
}

void FunctionPolicy::enforce_limits(EntryId spared) {
  const auto worth = [&](const Entry& entry) {
    const bool fits_alone = settings_.limit_size == 0 || entry.nodes <= settings_.limit_size;
    int64_t score = settings_.eviction == EvictionRule::least_used ? entry.uses : 0;
    if (settings_.eviction == EvictionRule::cheapest) score = entry.nodes * (entry.uses + 1);
    return std::tuple(entry.id == spared, fits_alone, score, entry.last_used);
  };

  while (const char* limit = exceeded_limit()) {
    const auto victim = std::ranges::min_element(entries_, {}, worth);
    const Evicted event{victim->id, limit, victim->hits, victim->nodes};
    entries_.erase(victim);
    listener_(event);
  }
}

std::optional<Decided> FunctionPolicy::verdict(EntryId id) const {
  const Entry* entry = find(id);
  return entry == nullptr ? std::nullopt : entry->verdict;
}

std::optional<Standing> FunctionPolicy::standing() const {
  if (settings_.mode == Mode::eager) return Standing{"eager", "mode is eager"};
  if (!uses_graphs()) {
    return Standing{"eager", fmt::format("its {} instructions are under min_instructions", instructions_)};
  }
  if (std::ranges::all_of(entries_, [](const Entry& entry) { return entry.code == Code::failed; })) {
    return std::nullopt;
  }
  if (settings_.mode == Mode::graph) return Standing{"graph", "mode is graph"};

  const auto served_by = [&](Side side) {
    return std::ranges::count_if(
        entries_, [&](const Entry& entry) { return entry.verdict && entry.verdict->side == side; });
  };
  const auto graph = served_by(Side::graph);
  const auto eager = served_by(Side::eager);
  if (graph > 0 && eager > 0) {
    return Standing{"mixed", fmt::format("graph wins in {} of {} timed entries", graph, graph + eager)};
  }
  if (graph > 0) return Standing{"graph", ""};
  if (eager > 0) {
    return Standing{"eager", fmt::format("graph time × {:g} is above eager time", 1 + settings_.adj_coef)};
  }
  if (std::ranges::all_of(entries_, &Entry::waits_for_children)) {
    return Standing{"undecided", "waits for the verdicts of the functions that it calls"};
  }
  if (entries_.size() > 1 &&
      std::ranges::all_of(entries_, [](const Entry& entry) { return entry.hits == 0; })) {
    return Standing{"eager",
                    "no entry is used twice: each call has a new signature, or limit_count is too low"};
  }
  return Standing{"undecided", "needs more calls for a verdict"};
}

}  // namespace jitscope
