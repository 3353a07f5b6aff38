#include "engine/policy/function_policy.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/policy/device_trial.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

/// A function is captured once it has taken as long as a capture does, or has been called this often.
constexpr int64_t time_to_warm_up_ns = 500'000;
constexpr int calls_to_warm_up = 16;
constexpr int64_t allowance_per_kept_verdict_ns = 50'000'000;

constexpr int64_t many_nodes = 100;

constexpr int fruitless_before_skipping = 256;
/// A prime, so that the tries do not keep step with a program's cycle.
constexpr int calls_between_tries = 31;
constexpr int64_t longest_call_that_skips_ns = 50'000;
/// With this many facts to test, as of a whole model, guards take microseconds.
constexpr size_t many_facts = 100;
/// They then take under 1% of a call that is this long for each.
constexpr int64_t long_call_per_fact_ns = 5000;

/// Whether one eager call would cost more than a compile, the loading of the compiler included.
bool outlasts_a_compile(int64_t eager_ns, int64_t nodes) {
  constexpr int64_t any_compile_ns = 50'000'000;
  constexpr int64_t each_node_ns = 200'000;
  return eager_ns > any_compile_ns + each_node_ns * nodes;
}

}  // namespace

FunctionPolicy::FunctionPolicy(FunctionId id, ProcessState& process, const input::Introduced& introduced)
    : id_(id),
      process_(process),
      info_(introduced.info),
      own_settings_(introduced.own_settings),
      advice_(introduced.advice),
      widening_(introduced.widening),
      cache_(
          process.caches, [this](Device device) -> const Settings& { return settings_on(device); },
          [this](const Evicted& evicted) { process_.listener(id_, evicted); }),
      budget_(id, process.budget, !introduced.waits_for_heat && !introduced.info.is_loop()),
      is_cold_(introduced.waits_for_heat && introduced.entries.empty()) {
  resolve_settings();
  budget_.grant(allowance_per_kept_verdict_ns * std::ssize(advice_.verdicts));
  Tick last_used = 0;
  for (const input::Introduced::Entry& old : introduced.entries) {
    CacheEntry entry{.id = old.id,
                     .pattern = old.pattern,
                     .nodes = old.nodes,
                     .bytes = old.bytes,
                     .hits = old.hits,
                     .uses = old.uses,
                     .last_used = --last_used,
                     .is_pinned = old.is_pinned,
                     .is_covered = old.is_covered,
                     .refusal = old.is_refused ? std::optional(Why::not_captured) : std::nullopt,
                     .code = old.code};
    for (const Decided& verdict : old.verdicts) {
      entry.contests.emplace_back(old.id, old.pattern->device, verdict.size_class, 0).adopt(verdict);
    }
    cache_.restore(std::move(entry));
  }
  cache_.enforce_limits(0);
}

FunctionPolicy::~FunctionPolicy() = default;

input::Introduced FunctionPolicy::introduction() const {
  input::Introduced introduced{.info = info_,
                               .own_settings = own_settings_,
                               .widening = widening_,
                               .advice = advice_,
                               .waits_for_heat = is_cold_};
  for (const EntryCache::Entries* list : {&cache_.entries(), &cache_.refusals()}) {
    for (const auto& entry : *list) {
      introduced.entries.push_back({entry->id, entry->pattern, entry->nodes, entry->bytes, entry->hits,
                                    entry->uses, entry->code, entry->refusal.has_value(), entry->is_pinned,
                                    entry->is_covered});
      for (const Contest& contest : entry->contests) {
        if (contest.verdict()) introduced.entries.back().verdicts.push_back(*contest.verdict());
      }
    }
  }
  return introduced;
}

Settings FunctionPolicy::resolved_on(std::optional<Device> device) const {
  Settings settings = jitscope::resolve_settings(process_.changes, info_.module, info_.name, own_settings_,
                                                 advice_.settings, device);
  // There are no verdicts to keep.
  if (!advice_.notice.empty()) settings.frozen = false;
  return settings;
}

const Settings& FunctionPolicy::settings_on(Device device) const {
  const auto found = by_device_.find(device);
  return found == by_device_.end() ? by_device_[device] = resolved_on(device) : found->second;
}

bool FunctionPolicy::samples_devices() const { return trial_ && !trial_->is_over(); }

bool FunctionPolicy::resolve_settings() {
  const std::map<Device, Settings> before = std::exchange(by_device_, {});
  const Settings named = resolved_on(std::nullopt);
  if (!named.devices.has_several() || named.frozen) {
    trial_.reset();
  } else if (!trial_ || named.devices != settings_.devices) {
    trial_ = std::make_unique<DeviceTrial>(named.devices);
  }
  const Settings& settings = settings_on(trial_ ? trial_->device() : named.device);
  bool has_changed = settings != settings_;
  for (const auto& [device, old] : before) has_changed = settings_on(device) != old || has_changed;
  if (!has_changed) return false;
  settings_ = settings;
  // Whoever changes a setting expects the function to try again under it.
  budget_.renew();
  fruitless_lookups_ = calls_to_skip_ = 0;
  cache_.follow_limits();
  for (const auto& entry : cache_.entries()) {
    const Settings& now = settings_for(*entry);
    const auto old = before.find(entry->pattern->device);
    const bool times_are_stale =
        !now.frozen && old != before.end() &&
        (now.threads != old->second.threads || now.backend_policy != old->second.backend_policy);
    if (times_are_stale) entry->contests.clear();
    for (Contest& contest : entry->contests) {
      if (contest.reconsider(now)) process_.listener(id_, *contest.verdict());
    }
  }
  return true;
}

void FunctionPolicy::take(const input::Advised& advised) {
  advice_ = advised.advice;
  budget_.grant(allowance_per_kept_verdict_ns * std::ssize(advice_.verdicts));
  if (!advice_.verdicts.empty()) {
    for (const auto& entry : cache_.entries()) entry->contests.clear();
  }
  resolve_settings();
}

bool FunctionPolicy::takes_as_input(const Symbol& symbol) const {
  // Arrays of a few items gain too much from a known extent.
  constexpr int64_t longest_short_extent = 8;
  const bool is_short = symbol.kind == Symbol::Kind::extent && symbol.value <= longest_short_extent;
  // A few values each of several sizes can overflow a cache that would hold those of any one.
  const bool overflows = has_budget() && settings_.dynamic_after > 0 &&
                         settings_.limit_count / 2 >= settings_.dynamic_after &&
                         std::ssize(cache_.entries()) >= settings_.limit_count;
  if (overflows && !is_short && widening_.has_varied(symbol)) return true;
  const bool is_hasty = has_budget() && !is_short && (is_large_ || !widening_.inputs.empty());
  const int64_t after =
      is_hasty && settings_.dynamic_after > 1 ? settings_.dynamic_after / 2 : settings_.dynamic_after;
  return widening_.wants(symbol, settings_, after) || std::ranges::count(advice_.widen, symbol.name) > 0;
}

// On the CPU a long eager call has its loops taken over, so only the rest needs the guess.
bool FunctionPolicy::is_long(const CacheEntry& entry, uint8_t size_class) const {
  const bool is_beyond_cpython =
      !entry.pattern->device.is_cpu() || settings_.precision != Precision::keep || trial_ != nullptr;
  return is_beyond_cpython && outlasts_a_compile(entry.pattern->eager_guess_ns, entry.pattern->nodes) &&
         size_class >= size_class_of(work_of(*entry.pattern));
}

[[gnu::noinline]] void FunctionPolicy::note_heat() {
  const bool is_its_own_time = budget_.own_ns() > budget_.running_ns() / 10;
  is_cold_ = ++cold_calls_ < calls_to_warm_up && (budget_.own_ns() <= time_to_warm_up_ns || !is_its_own_time);
}

bool FunctionPolicy::has_trial_under_way(Tick since) const {
  return samples_devices() || budget_.has_had_advance(since) ||
         std::ranges::any_of(cache_.entries(), [&](const auto& entry) {
           if (entry->last_used < since) return false;
           const bool has_verdict = std::ranges::any_of(
               entry->contests, [](const Contest& each) { return each.verdict().has_value(); });
           return entry->code == CodeState::ordered || entry->waits_for_children ||
                  (entry->code == CodeState::ready && !has_verdict && !has_put_off_trial_);
         });
}

bool FunctionPolicy::may_capture(int64_t now_ns) const {
  if (!has_budget()) return true;
  if (budget_.has_stopped() || is_cold()) return false;
  if (!advice_.verdicts.empty()) return true;
  if (callees_.holds_up_capture()) return false;
  const CacheEntry* latest = cache_.entries().empty() ? nullptr : cache_.entries()[0].get();
  return budget_.affords_capture(latest == nullptr ? 0 : latest->pattern->nodes,
                                 latest != nullptr && latest->code == CodeState::absent, info_.is_loop(),
                                 now_ns);
}

int64_t FunctionPolicy::capture_allowance_ns(int64_t now_ns) const {
  if (!has_budget() || !advice_.verdicts.empty()) return INT64_MAX;
  return budget_.capture_allowance_ns(info_.is_loop(), now_ns);
}

bool FunctionPolicy::can_afford_compile(int64_t nodes, int64_t now_ns) const {
  return !has_budget() || !advice_.verdicts.empty() || process_.budget.affords_compile(id_, nodes, now_ns);
}

[[gnu::noinline]] void FunctionPolicy::note_wait(const Call& call) {
  callees_.note(call);
  if (budget_.has_stopped() || cache_.entries().empty()) return budget_.drop_claim();
  budget_.note_wait(call, cache_.entries()[0]->pattern->nodes);
}

[[gnu::noinline]] void FunctionPolicy::note_verdict(const Decided& verdict) {
  longest_verdict_ns_ = std::max(longest_verdict_ns_.value_or(0), verdict.median_ns(verdict.side));
  budget_.note_verdict(verdict.side == Side::graph && verdict.graph_ns < verdict.eager_ns / 2);
  process_.listener(id_, verdict);
}

bool FunctionPolicy::can_afford_trial(const CacheEntry& entry, const Contest* contest, int64_t now_ns) const {
  if (contest == nullptr || !has_budget() || is_long(entry, size_classes - 1)) return true;
  // A graph that loops is left at its deadline, and Python may then have all of the call still to do.
  const int64_t risk_ns = entry.pattern->may_repeat ? contest->best_known_ns(Side::eager) : 0;
  return budget_.affords_trial(risk_ns, contest->lost_ns(), entry.code == CodeState::ready, now_ns);
}

void FunctionPolicy::pay(int64_t duration_ns, int64_t waited_ns, Contention contention) {
  process_.budget.note_contention(contention, process_.input_at_ns);
  if (!has_budget()) return;
  const bool had_stopped = budget_.has_ever_stopped();
  budget_.pay(duration_ns, waited_ns, contention);
  has_news_ = has_news_ || budget_.has_ever_stopped() != had_stopped;
}

void FunctionPolicy::take(const input::Captured& captured) {
  const Pattern& pattern = *captured.pattern;
  widening_.note_capture(pattern.symbols, settings_);
  budget_.note_capture(captured.duration_ns);
  is_large_ = pattern.nodes > many_nodes;
  if (has_budget()) {
    budget_.charge(std::max<int64_t>(0, FunctionBudget::least_capture_cost_ns - captured.duration_ns));
  }
  pay(captured.duration_ns, captured.duration_ns);
  // If the last entry was never used again, this one probably will not be either.
  const bool is_doubtful = !cache_.entries().empty() && cache_.entries()[0]->hits == 0;
  cache_.admit({.id = captured.entry,
                .pattern = captured.pattern,
                .nodes = pattern.nodes,
                .bytes = pattern.held_bytes,
                .last_used = process_.tick,
                .waits_for_children = !pattern.inlined.empty(),
                .waits_for_a_hit = is_doubtful});
}

void FunctionPolicy::take(const input::Abandoned& abandoned) {
  budget_.note_abandoned_capture(abandoned.duration_ns);
  pay(abandoned.duration_ns, abandoned.duration_ns);
}

void FunctionPolicy::take(const input::Ordered& ordered) {
  CacheEntry* entry = cache_.find(ordered.entry);
  if (entry == nullptr || entry->code != CodeState::absent) return;
  entry->code = CodeState::ordered;
  budget_.drop_claim();
  has_news_ = true;
  if (measures()) process_.budget.note_order(entry->pattern->nodes, ordered.waits, process_.input_at_ns);
}

void FunctionPolicy::take(const input::Compiled& compiled) {
  // Loading the compiler is no fault of this function.
  if (has_budget()) budget_.grant(compiled.setup_ns);
  pay(compiled.duration_ns, compiled.waited_ns, compiled.contention);
  CacheEntry* entry = cache_.find(compiled.entry);
  if (entry == nullptr) return;
  if (measures() && entry->code == CodeState::ordered) {
    process_.budget.note_delivery(entry->pattern->nodes, compiled.duration_ns);
  }
  entry->code = compiled.succeeded ? CodeState::ready : CodeState::failed;
  cache_.grow(*entry, 0, compiled.bytes);
}

void FunctionPolicy::take(const input::Grew& grew) {
  widening_.note_capture(grew.symbols, settings_);
  if (has_budget()) budget_.grant(grew.setup_ns);
  if (grew.nodes > 0) budget_.note_capture_time(grew.duration_ns);
  pay(grew.duration_ns, grew.waited_ns, grew.contention);
  if (CacheEntry* entry = cache_.find(grew.entry)) cache_.grow(*entry, grew.nodes, grew.bytes);
}

void FunctionPolicy::take(const input::Idled& idled) {
  CacheEntry* entry = cache_.find(idled.entry);
  // It would be sampled for ever, since its calls count as eager.
  if (entry != nullptr && settings_.mode == Mode::automatic) entry->code = CodeState::failed;
}

const KeptVerdict* FunctionPolicy::kept_verdict(const CacheEntry& entry, uint8_t size_class) const {
  const KeptVerdict* nearest = nullptr;
  const auto distance = [&](const KeptVerdict& kept) { return std::abs(kept.size_class - size_class); };
  for (const KeptVerdict& kept : advice_.verdicts) {
    if (kept.kind != entry.pattern->kind || kept.device != entry.pattern->device.name()) continue;
    if (nearest == nullptr || distance(kept) < distance(*nearest)) nearest = &kept;
  }
  return nearest != nullptr && (settings_.frozen || distance(*nearest) == 0) ? nearest : nullptr;
}

std::optional<Side> FunctionPolicy::side_foreseen(const CacheEntry& entry, uint8_t size_class) const {
  for (const Contest& contest : entry.contests) {
    if (contest.is_for(size_class) && contest.verdict()) {
      return contest.needs_the_graph() ? Side::graph : Side::eager;
    }
  }
  const KeptVerdict* kept = kept_verdict(entry, size_class);
  return kept == nullptr ? std::nullopt : std::optional(kept->side);
}

FunctionPolicy::Compile FunctionPolicy::when_to_compile(const Call& call) const {
  const CacheEntry* entry = cache_.find(call.entry);
  if (entry == nullptr || entry->code > CodeState::ordered) return Compile::not_now;
  if (settings_.mode == Mode::graph) return Compile::at_once;
  const std::optional<Side> foreseen = side_foreseen(*entry, call.size_class);
  if (foreseen == Side::eager) return Compile::not_now;
  // A graph would inline its callees before they had had their turns. That goes above all for a program's
  // `main`.
  if (samples_devices() && !trial_->has_begun() &&
      (entry->waits_for_children || !is_long(*entry, call.size_class))) {
    return Compile::not_now;
  }
  if (settings_.frozen || is_long(*entry, call.size_class)) return Compile::at_once;
  if (entry->code == CodeState::ordered) return Compile::not_now;
  if (foreseen) return Compile::in_background;

  const bool is_hit = call.has(Call::hit);
  if (entry->waits_for_children || (entry->waits_for_a_hit && !is_hit)) return Compile::not_now;
  // In the background, the program might end before each device had shown its graph.
  if (samples_devices()) return Compile::at_once;
  if (process_.budget.has_long_queue(call.start_ns) ||
      !can_afford_trial(*entry, contest_of(call), call.start_ns) ||
      !can_afford_compile(entry->pattern->nodes, call.start_ns)) {
    return Compile::not_now;
  }
  const bool is_owed = is_hit && is_owed_a_graph(entry->pattern->device);
  return budget_.affords_order(entry->uncompiled_ns, is_owed, call.start_ns) ? Compile::in_background
                                                                             : Compile::not_now;
}

bool FunctionPolicy::waits_for(const Call& call, int64_t eager_guess_ns, int64_t nodes) const {
  const Contest* contest = contest_of(call);
  const int64_t eager_ns = contest == nullptr ? 0 : contest->best_known_ns(Side::eager);
  return !has_budget() || outlasts_a_compile(eager_ns > 0 ? eager_ns : eager_guess_ns, nodes);
}

const Contest* FunctionPolicy::contest_of(const Call& call) const {
  const CacheEntry* entry = measures() ? cache_.find(call.entry) : nullptr;
  if (entry == nullptr) return nullptr;
  const auto found = std::ranges::find_if(entry->contests,
                                          [&](const Contest& each) { return each.is_for(call.size_class); });
  return found == entry->contests.end() ? nullptr : &*found;
}

inline Contest& FunctionPolicy::contest_for(CacheEntry& entry, uint8_t size_class) {
  uint8_t& hint = entry.contest_hints[size_class % size_classes];
  if (hint < entry.contests.size() && entry.contests[hint].is_for(size_class)) {
    return entry.contests[hint];
  }
  Contest& contest = find_or_start_contest(entry, size_class);
  hint = static_cast<uint8_t>(&contest - entry.contests.data());
  return contest;
}

[[gnu::noinline]] Contest& FunctionPolicy::find_or_start_contest(CacheEntry& entry, uint8_t size_class) {
  for (Contest& contest : entry.contests) {
    if (contest.is_for(size_class)) return contest;
  }
  Contest& contest =
      entry.contests.emplace_back(entry.id, entry.pattern->device, size_class,
                                  is_long(entry, size_class) ? entry.pattern->eager_guess_ns : 0);
  if (const KeptVerdict* kept = kept_verdict(entry, size_class)) {
    contest.adopt({.entry = entry.id,
                   .side = kept->side,
                   .graph_ns = kept->median_ns.graph,
                   .eager_ns = kept->median_ns.eager,
                   .adj_coef = kept->adj_coef,
                   .device = kept->device,
                   .size_class = size_class,
                   .basis = Decided::Basis::profile});
    contest.reconsider(settings_for(entry));
    process_.listener(id_, *contest.verdict());
    has_news_ = true;
  }
  return contest;
}

[[gnu::always_inline]] inline bool FunctionPolicy::route(Call& call) {
  // The status is that of the device of the entry that was used last.
  if (call.entry != 0 && !cache_.entries().empty() && cache_.entries()[0]->pattern->device != call.device) {
    has_news_ = true;
  }
  CacheEntry* entry =
      call.entry == 0 ? nullptr : cache_.use(call.entry, call.has(Call::hit), call.begin_tick);
  if (entry == nullptr || entry->code == CodeState::failed || !uses_graphs()) return false;
  const bool is_ready = entry->code == CodeState::ready;
  if (settings_.mode == Mode::graph) {
    if (is_ready) call.flags |= Call::sent_to_graph;
    return false;
  }
  const Contest& contest = contest_for(*entry, call.size_class);
  if (!is_ready) {
    // By its second hit, an entry has been ordered unless there is no time for that.
    if (entry->hits == 2) has_news_ = true;
    return !contest.verdict() && (entry->code == CodeState::ordered || entry->waits_for_children);
  }

  Contest::Plan plan{contest.verdict() ? contest.verdict()->side : Side::graph};
  if (!settings_.frozen) {
    plan = contest.plan(
        settings_for(*entry), call.has(Call::began_in_compile),
        process_.started.is_recording && !has_run_.eager[call.device.code()] && !contest.verdict());
  }
  const bool puts_off_trial =
      plan.side == Side::graph && contest.is_sampling() && !can_afford_trial(*entry, &contest, call.start_ns);
  if (std::exchange(has_put_off_trial_, puts_off_trial) != puts_off_trial) has_news_ = true;
  if (puts_off_trial) {
    // Its own samples may settle the matter, and cost nothing.
    if (contest.lacks_eager_samples() && !call.has(Call::began_in_compile)) call.flags |= Call::to_be_timed;
    return false;
  }
  if (plan.side == Side::graph) call.flags |= Call::sent_to_graph;
  if (plan.is_timed) call.flags |= Call::to_be_timed;
  return !contest.verdict() && !settings_.frozen && !contest.rests_on_the_guess(settings_for(*entry));
}

bool FunctionPolicy::begin(Call& call) {
  call.begin_tick = ++process_.tick;
  if (call.device != settings_.device) call.flags |= Call::followed_tensor;
  return route(call) || samples_devices();
}

[[gnu::noinline]] bool FunctionPolicy::has_only_eager_verdicts() const {
  return std::ranges::all_of(cache_.entries(), [](const auto& entry) {
    return entry->code == CodeState::failed ||
           std::ranges::none_of(entry->contests, &Contest::needs_the_graph);
  });
}

void FunctionPolicy::note_lookup(const Call& call) {
  if (calls_to_skip_ > 0) {
    --calls_to_skip_;
    skipped_ns_ += call.run_ns();
  }
  const size_t facts = cache_.entries().empty() ? 0 : cache_.entries()[0]->pattern->facts.size();
  const bool are_dear = facts >= many_facts;
  // A recording needs each call's signature, which a few guards give for next to nothing.
  const bool may_be_in_vain = (!process_.started.is_recording || are_dear) && !call.has(Call::sent_to_graph);
  const int64_t longest_ns =
      are_dear ? long_call_per_fact_ns * static_cast<int64_t>(facts) : longest_call_that_skips_ns;
  if (call.has(Call::hit) && !may_be_in_vain) fruitless_lookups_ = 0;
  if ((call.entry != 0 && !may_be_in_vain) || call.run_ns() > longest_ns) {
    calls_to_skip_ = 0;
  } else if (call.has(Call::looked_up) && ++fruitless_lookups_ >= fruitless_before_skipping) {
    const bool skips = call.entry == 0 || has_only_eager_verdicts();
    fruitless_lookups_ = skips ? fruitless_before_skipping : 0;
    spares_guards_ = are_dear;
    calls_to_skip_ = skips ? calls_between_tries - 1 : 0;
  }
}

[[gnu::always_inline]] inline void FunctionPolicy::measure(Call& call) {
  budget_.note_call(call);
  note_lookup(call);
  CacheEntry* entry = cache_.find(call.entry);
  if (is_cold_) note_heat();
  // With no entry, its status goes by the number of its calls.
  if (entry == nullptr && std::exchange(was_cold_, is_cold_)) has_news_ = true;
  if (entry == nullptr || entry->code == CodeState::absent) note_wait(call);
  if (entry == nullptr || call.has(Call::raised) || entry->code == CodeState::failed) return;
  if (!call.has(Call::child_learning) && std::exchange(entry->waits_for_children, false)) has_news_ = true;
  if (entry->code != CodeState::ready) entry->uncompiled_ns += call.run_ns();

  Contest& contest = contest_for(*entry, call.size_class);
  if (skipped_ns_ != 0) contest.note_served(std::exchange(skipped_ns_, 0));
  const Contest::Outcome outcome = contest.note(call, settings_for(*entry));
  budget_.note_gain(outcome.gain_ns);
  has_news_ = has_news_ || outcome.is_news;
  if (!outcome.is_sample) return;
  call.flags |= Call::sample;
  process_.listener(id_, Sampled{entry->id, call.size_class, call.side(), call.each_ns()});
  if (outcome.is_new_verdict) note_verdict(*contest.verdict());
}

[[gnu::noinline]] void FunctionPolicy::advance_trial(const Call& call) {
  CacheEntry* entry = cache_.find(call.entry);
  bool is_steady = true;
  if (entry != nullptr && measures() && entry->code != CodeState::failed) {
    const Contest& contest = contest_for(*entry, call.size_class);
    is_steady =
        !call.has(Call::sample) && (contest.verdict() || contest.rests_on_the_guess(settings_for(*entry)));
  }
  trial_->note(call, entry == nullptr ? std::string_view() : entry->pattern->kind, is_steady,
               settings_.sample_count);
  if (trial_->device() != settings_.device) settings_ = settings_on(trial_->device());
  has_news_ = has_news_ || trial_->is_over();
}

void FunctionPolicy::finish(Call& call) {
  call.end_tick = ++process_.tick;
  if (!call.has(Call::raised)) has_run_[call.side()][call.device.code()] = true;
  if (measures()) measure(call);
  if (samples_devices()) advance_trial(call);
}

}  // namespace jitscope
