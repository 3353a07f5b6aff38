#include "engine/replay/simulation.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/core/hash.h"
#include "engine/policy/call_protocol.h"
#include "engine/replay/doubts.h"
#include "engine/replay/fit.h"
#include "engine/replay/frames.h"
#include "engine/replay/ledger.h"
#include "engine/replay/nesting.h"
#include "engine/replay/overlap.h"
#include "engine/replay/simulated_entries.h"
#include "engine/replay/witness.h"

namespace jitscope::replay {
namespace {

using Step = Recording::Step;

constexpr uint32_t calls_between_checks = 1024;

/// What a simulation keeps of one function, beside its tally.
struct Sums {
  bool is_as_recorded = false;
  Doubts doubts;
  UnrecordedCalls::Moves moves;
  int64_t margin_ns = 0;
  Estimate saved;
  int64_t uncompared_calls = 0;
  uint64_t course = 0;
  bool is_left_to_auto = false;
  /// Once that has been needed.
  std::optional<std::set<FunctionId>> callees;
};

class Simulation {
 public:
  Simulation(Model& model, const Variation& variation, const std::set<FunctionId>& as_recorded,
             bool keeps_stats, Witness* witness)
      : model_(model),
        as_recorded_(as_recorded),
        recording_(model.recording),
        variation_(variation),
        keeps_stats_(keeps_stats),
        witness_(witness),
        ledger_([this](FunctionId function, const Decision& decision) {
          if (witness_ != nullptr) witness_->saw(function, decision, now_ns_);
          const auto* evicted = std::get_if<Evicted>(&decision);
          if (evicted != nullptr && function < sums_.size()) {
            sums_[function].course = hash_of(sums_[function].course, evicted->entry);
          }
        }),
        stacks_(recording_.thread_ids.size()),
        shifts_ns_(recording_.processes.size()),
        plain_shifts_ns_(recording_.processes.size()),
        entries_(model, [this](FunctionId function, const Input& input, int64_t now_ns) {
          apply(function, input, now_ns);
        }) {}

  Outcome run(std::span<const Step> steps, int64_t most_ns) {
    for (const Step& step : steps) {
      if (step.kind == Step::Kind::begin) {
        begin(step);
      } else if (step.kind == Step::Kind::end) {
        end(step);
        if (self_ns_ > most_ns) break;
        if (step.index % calls_between_checks == 0) check_for_stop(model_.stop);
      } else if (step.kind == Step::Kind::input) {
        take(recording_.journal[step.index]);
      } else {
        begin_process(step.index);
      }
    }
    finish_process();
    Outcome outcome = ledger_.close(recording_);
    outcome.self_ns = self_ns_;
    outcome.duration_ns =
        std::max<int64_t>(0, outcome.duration_ns + shift_of_the_whole(recording_.processes, shifts_ns_));
    std::map<FunctionId, UnrecordedCalls::Moves> moves;
    for (Outcome::Function& function : outcome.functions) {
      if (function.stats.graph_calls == 0) function.stats.graph_breaks = function.stats.callbacks = 0;
      const Sums& sums = sums_[function.id];
      if (!sums.is_as_recorded) sums.doubts.state(function, model_.times, model_.costs);
      std::tie(function.margin_ns, function.saved, function.uncompared_calls, function.course) =
          std::tie(sums.margin_ns, sums.saved, sums.uncompared_calls, sums.course);
      function.is_left_to_auto = sums.is_left_to_auto;
      outcome.margin_ns += sums.margin_ns;
      outcome.saved += sums.saved;
      moves[function.id] = sums.moves;
    }
    if (!keeps_stats_) return outcome;
    const Estimate tolls = model_.unrecorded.add_to(outcome, moves);
    outcome.self_ns += tolls.ns;
    outcome.duration_ns += tolls.ns / std::ssize(recording_.processes);
    outcome.margin_ns += tolls.margin_ns;
    outcome.saved.margin_ns += tolls.margin_ns;
    outcome.saved.ns = recording_.duration_ns + shift_of_the_whole(recording_.processes, plain_shifts_ns_) -
                       outcome.duration_ns;
    return outcome;
  }

 private:
  /// See call_protocol.h.
  struct Host {
    Simulation& simulation;
    const FunctionPolicy& policy;
    Call& call;

    [[nodiscard]] int64_t now_ns() const { return call.start_ns + call.overhead_ns; }
    [[nodiscard]] const CacheEntry& entry() const { return *policy.cache().find(call.entry); }

    [[nodiscard]] bool can_look_up() const { return call.schema != 0; }
    [[nodiscard]] bool fits(const CacheEntry& held, EntryId /*id*/, bool /*is_likeliest*/) const {
      return simulation.entries_.fits(held, call);
    }
    void capture() {
      if (simulation.entries_.capture(policy, call)) {
        ++simulation.sums_[call.function].doubts.estimated_entries;
      }
    }
    static bool read_signature() { return true; }
    [[nodiscard]] bool lacks_code() const { return entry().code <= CodeState::ordered; }
    static bool still_fits() { return true; }
    static void resume_compile() {}
    void compile(bool waits) { simulation.entries_.compile(entry(), call, waits); }
    [[nodiscard]] bool is_compiled(const CacheEntry& held) const {
      return SimulatedEntries::is_compiled(held, now_ns());
    }
    void install(const CacheEntry& held) {
      simulation.entries_.install(call.function, held, false, now_ns());
    }
    void apply(const Input& input) { simulation.apply(call.function, input, call.start_ns); }
    [[nodiscard]] bool is_compiler_busy() const { return simulation.entries_.is_compiling(now_ns()); }
  };

  void finish_process() {
    const Recording::Process& process = recording_.processes[process_];
    for (const auto& [id, stats] : recording_.functions) {
      const Ledger::Account* account = ledger_.account(id);
      if (account == nullptr || account->policy == nullptr || as_recorded_.contains(id)) continue;
      Call at_the_end{.start_ns = process.start_ns + process.duration_ns + shift_ns_, .function = id};
      Host host{*this, *account->policy, at_the_end};
      protocol::collect_compiles(host, *account->policy);
    }
    shifts_ns_[process_] = std::exchange(shift_ns_, 0);
  }

  void begin_process(uint32_t process) {
    finish_process();
    ledger_.end_process();
    process_ = process;
    entries_.begin_process();
    if (witness_ != nullptr) witness_->begin_process(process);
  }

  void apply(FunctionId function, const Input& input, int64_t now_ns) {
    const auto* captured = std::get_if<input::Captured>(&input);
    now_ns_ = now_ns + (captured == nullptr ? 0 : captured->duration_ns);
    ledger_.apply(function, input, now_ns);
    if (witness_ != nullptr) witness_->saw(function, input, ledger_.policy().function(function), now_ns);
  }

  void take(const Journaled& journaled) {
    const int64_t now_ns = journaled.time_ns + shift_ns_;
    const FunctionPolicy* policy = ledger_.policy().function(journaled.function);
    std::visit(
        [&]<class Kind>(const Kind& input) {
          if constexpr (requires { input.entry; } || std::is_same_v<Kind, input::Abandoned>) {
            if (as_recorded_.contains(journaled.function)) return take_as_recorded(journaled, policy, now_ns);
          }
          if constexpr (std::is_same_v<Kind, input::Captured>) {
            recorded_entries_[input.entry] = {journaled.function, input.pattern};
          } else if constexpr (std::is_same_v<Kind, input::Commanded>) {
            apply(0, input::Commanded{{input.command.action, counterpart_of(input.command.entry)}}, now_ns);
          } else if constexpr (!requires { input.entry; } && !std::is_same_v<Kind, input::Abandoned>) {
            const FunctionInfo* info = policy == nullptr ? nullptr : &policy->info();
            apply(journaled.function, variation_.vary(journaled.input, info, recording_), now_ns);
          }
        },
        journaled.input);
    if (std::holds_alternative<input::Introduced>(journaled.input)) adopt_entries(journaled.function);
  }

  void take_as_recorded(const Journaled& journaled, const FunctionPolicy* policy, int64_t now_ns) {
    const auto* captured = std::get_if<input::Captured>(&journaled.input);
    const auto* grew = std::get_if<input::Grew>(&journaled.input);
    if (policy != nullptr && (captured != nullptr || grew != nullptr)) {
      uint64_t& course = sums_[journaled.function].course;
      for (const Symbol& symbol : captured != nullptr ? captured->pattern->symbols : grew->symbols) {
        course = hash_of(course, policy->takes_as_input(symbol));
      }
    }
    apply(journaled.function, journaled.input, now_ns);
  }

  /// Those from before the recording are there whatever the settings.
  void adopt_entries(FunctionId function) {
    sums_.resize(std::max<size_t>(sums_.size(), function + 1));
    sums_[function].is_as_recorded = as_recorded_.contains(function);
    entries_.adopt(function, ledger_.policy().function(function)->cache());
  }

  [[nodiscard]] EntryId counterpart_of(EntryId recorded) const {
    const auto found = recorded_entries_.find(recorded);
    if (found == recorded_entries_.end()) return recorded;
    const auto& [function, pattern] = found->second;
    const FunctionPolicy* policy = ledger_.policy().function(function);
    if (policy == nullptr) return 0;
    for (const auto& entry : policy->cache().entries()) {
      if (identity_of(function, *entry->pattern) == identity_of(function, *pattern)) return entry->id;
    }
    return 0;
  }

  void begin(const Step& step) {
    const Call& recorded = recording_.calls[step.index];
    const Ledger::Account* account = ledger_.account(recorded.function);
    if (account == nullptr || account->policy == nullptr) return;
    FunctionPolicy& policy = *account->policy;
    std::vector<Frame>& stack = stacks_[step.thread];
    Frame* const caller = caller_among(recording_, stack, recorded);
    const bool is_part_of_a_graph =
        caller != nullptr &&
        inline_into(*caller, recorded, policy.settings(), model_, sums_[caller->call.function].doubts);
    const Device device = device_of(recording_, recorded, policy, caller);
    const bool is_in_a_loop =
        is_part_of_a_graph && (caller->is_inlined ? caller->is_in_a_loop : caller->call.has(Call::batch));
    Frame& frame = stack.emplace_back(Frame{.index = step.index,
                                            .call = recorded,
                                            .is_inlined = is_part_of_a_graph,
                                            .is_in_a_loop = is_in_a_loop});
    if (is_part_of_a_graph) return;
    Call& call = frame.call;
    call.device = device;
    call.start_ns += shift_ns_;
    if (sums_[call.function].is_as_recorded) return begin_as_recorded(policy, frame);
    call.flags &= Call::raised | Call::recursive | Call::batch | (call.iterations == 0 ? Call::unawaited : 0);
    call.entry = call.failure_mask = 0;
    now_ns_ = call.start_ns;
    call.overhead_ns = call.children_ns = 0;

    Host host{*this, policy, call};
    frame.is_learning = protocol::begin_call(host, policy, call);
    if (call.has(Call::began_in_compile)) call.flags |= Call::disturbed;
    if (call.has(Call::sent_to_graph)) run_graph(policy, frame);
    if (!device.is_cpu() && device != recorded.device && !call.has(Call::ran_graph) &&
        recorded.children_ns > 0) {
      const PatternPtr& pattern = recording_.schemas[call.schema].schema.pattern;
      if (pattern && !pattern->is_refusal) frame.inlines = pattern;
    }
    if (call.schema == 0 && policy.uses_graphs()) {
      ++sums_[call.function].doubts.unsigned_calls;
      call.flags |= recorded.flags & (Call::ran_graph | Call::hit | Call::miss);
    }
    shift_ns_ += call.overhead_ns - recorded.overhead_ns;
  }

  void begin_as_recorded(FunctionPolicy& policy, Frame& frame) {
    const Call& recorded = recording_.calls[frame.index];
    Call& call = frame.call;
    call.device = recorded.device;
    call.flags &= ~Call::decisions;
    now_ns_ = call.start_ns;
    frame.is_learning = policy.begin(call);
    const Settings& settings = policy.settings();
    uint64_t& course = sums_[call.function].course;
    course = hash_of(course, call.flags, policy.cache().entries().size(), policy.cache().refusals().size(),
                     static_cast<int>(settings.mode), settings.frozen, settings.device.code(),
                     settings.devices.has_several(), policy.uses_graphs(), policy.advice().verdicts.size());
    call.flags = recorded.flags & ~(Call::sample | Call::contains_compiled | Call::child_learning);
  }

  void run_graph(const FunctionPolicy& policy, Frame& frame) {
    Call& call = frame.call;
    const Call& recorded = recording_.calls[frame.index];
    const CacheEntry& entry = *policy.cache().find(call.entry);
    const bool only_raises = recorded.has(Call::raised) && entry.pattern->nodes <= 1;
    const bool is_idle =
        !recorded.has(Call::ran_graph) &&
        (only_raises || (recorded.has(Call::sent_to_graph) && recorded.device == call.device) ||
         model_.times.of(call.function, call.device).is_idle());
    if (!is_idle) call.flags |= Call::ran_graph;
    if (!is_idle && !recorded.has(Call::ran_graph) && recorded.children_ns > 0) frame.inlines = entry.pattern;
    entries_.note_run(policy, entry, call);
  }

  /// Whether nothing inside an eager call of it would run as a graph.
  bool runs_plainly(FunctionId function) {
    std::optional<std::set<FunctionId>>& callees = sums_[function].callees;
    if (!callees) callees = model_.unrecorded.callees_of(function);
    return std::ranges::none_of(*callees, [&](FunctionId callee) {
      const FunctionPolicy* policy = ledger_.policy().function(callee);
      return policy != nullptr && policy->uses_graphs();
    });
  }

  DeviceTimes::Estimate estimate_for(const Frame& frame, const std::optional<Estimate>& plain) {
    const Call& call = frame.call;
    DeviceTimes::Estimate estimate = model_.times.estimate(frame.index, call.device, call.side());
    const bool was_a_graph = recording_.calls[frame.index].has(Call::ran_graph);
    if (plain && was_a_graph && call.side() == Side::eager && call.device.is_cpu() &&
        runs_plainly(call.function)) {
      estimate.self_ns = plain->ns;
      estimate.margin_ns = plain->margin_ns;
    }
    // The graphs that were timed held all of their callees' work, and this one leaves some to them.
    const Call& recorded = recording_.calls[frame.index];
    if (frame.inlines && call.side() == Side::graph && estimate.knows_side &&
        frame.inlined_ns < recorded.children_ns &&
        !model_.times.of(call.function, call.device).calls_from_graphs) {
      const auto held_ns = static_cast<double>(recorded.run_ns() - recorded.children_ns + frame.inlined_ns);
      estimate.self_ns = static_cast<int64_t>(static_cast<double>(estimate.self_ns) * held_ns /
                                              static_cast<double>(std::max<int64_t>(1, recorded.run_ns())));
    }
    return estimate;
  }

  /// `plain` is of the recorded call.
  void finish(Frame& frame, uint16_t thread, const std::optional<Estimate>& plain) {
    Call& call = frame.call;
    const Call& recorded = recording_.calls[frame.index];
    Ledger::Account& account = *ledger_.account(call.function);
    Sums& sums = sums_[call.function];
    const DeviceTimes::Estimate estimate = estimate_for(frame, plain);
    const bool holds_the_inlined =
        estimate.knows_side && (estimate.knows_device || call.has(Call::ran_graph));
    const int64_t own_ns = estimate.self_ns + (holds_the_inlined ? 0 : frame.inlined_ns);
    shift_ns_ += own_ns;
    self_ns_ += call.overhead_ns + own_ns;
    frame.callees.complete(call);
    // Not the sum of their times, since a loop's iterations are claimed apart from its batches.
    call.children_ns = std::max<int64_t>(0, recorded.children_ns + frame.callees_shift_ns);
    call.duration_ns = call.overhead_ns + own_ns + call.children_ns;
    now_ns_ = call.end_ns();
    account.policy->finish(call);
    // What stands in for an unknown time on a device must reach no median.
    if (call.device != recorded.device && !(estimate.knows_device && estimate.knows_side)) {
      call.flags |= Call::unawaited;
    }
    sums.margin_ns += estimate.margin_ns + std::abs(call.overhead_ns - recorded.overhead_ns) / 4;
    if (call.side() != recorded.side() || call.device != recorded.device) {
      sums.doubts.note_moved(call, recorded, estimate, recording_);
    }
    if (!keeps_stats_) return;
    if (witness_ != nullptr) witness_->saw(call, thread, *account.policy);
    account.tally.add(call);
    const FunctionPolicy& policy = *account.policy;
    sums.moves.keeps_counts = !sums.is_as_recorded && !policy.measures();
    sums.is_left_to_auto = policy.measures() && policy.advice().verdicts.empty();
    // The eager side on a device inlines too.
    if (recorded.has(Call::ran_graph) && call.side() == Side::eager && call.device.is_cpu()) {
      sums.moves.to_eager += call.iterations;
      sums.moves.to_eager_ns += own_ns;
    }
    sums.saved.ns -= call.overhead_ns + own_ns;
    sums.saved += frame.inlined_plain;
    sums.saved += plain.value_or(Estimate{recorded.run_ns() - recorded.children_ns});
    if (!plain && (call.side() == Side::graph || !call.device.is_cpu())) {
      sums.uncompared_calls += call.iterations;
    }
  }

  void end(const Step& step) {
    std::vector<Frame>& stack = stacks_[step.thread];
    // Greenlets interleave calls on one thread, and a call may have begun before the recording.
    auto place = stack.end();
    while (place != stack.begin() && (place - 1)->index != step.index) --place;
    if (place == stack.begin()) return;
    const ptrdiff_t own = place - stack.begin() - 1;
    for (ptrdiff_t inner = std::ssize(stack) - 1; inner > own; --inner) {
      if (ends_with(recording_.calls[stack[inner].index], recording_.calls[step.index])) {
        end_at(inner, step.thread);
      }
    }
    end_at(own, step.thread);
  }

  void end_at(ptrdiff_t depth, uint16_t thread) {
    std::vector<Frame>& stack = stacks_[thread];
    const auto place = stack.begin() + depth;
    Frame& frame = *place;
    const Call& recorded = recording_.calls[frame.index];
    Frame* const caller = caller_among(recording_, {stack.begin(), place}, recorded);
    const int64_t recorded_ns = recorded.run_ns() - recorded.children_ns;
    std::optional<Estimate> plain;
    if (keeps_stats_ || frame.call.side() != recorded.side()) plain = model_.plain.self(frame.index);
    plain_shifts_ns_[process_] +=
        plain.value_or(Estimate{recorded_ns}).ns - recorded_ns - recorded.overhead_ns;
    shift_ns_ -= recorded_ns;
    if (frame.is_inlined) {
      shift_ns_ -= recorded.overhead_ns;
      if (caller != nullptr) note_inlined(frame, plain.value_or(Estimate{recorded_ns}), *caller);
    } else if (ledger_.account(recorded.function)->policy != nullptr) {
      finish(frame, thread, plain);
      if (caller != nullptr) note_return(frame, *caller);
    }
    stack.erase(place);
  }

  void note_inlined(const Frame& frame, const Estimate& plain, Frame& caller) {
    (caller.inlined_plain += frame.inlined_plain) += plain;
    caller.callees_shift_ns -= recording_.calls[frame.index].duration_ns;
    if (frame.is_in_a_loop && !frame.call.has(Call::batch)) ++sums_[frame.call.function].moves.into_loops;
  }

  void note_return(const Frame& frame, Frame& caller) {
    caller.callees.add(frame.call, frame.callees, frame.is_learning);
    caller.callees_shift_ns += frame.call.duration_ns - recording_.calls[frame.index].duration_ns;
    if (keeps_stats_ && recording_.calls[caller.index].has(Call::ran_graph) &&
        caller.call.side() == Side::eager) {
      sums_[caller.call.function].moves.seen[frame.call.function] += frame.call.iterations;
    }
  }

  Model& model_;
  const std::set<FunctionId>& as_recorded_;
  const Recording& recording_;
  const Variation& variation_;
  bool keeps_stats_;
  Witness* witness_;
  int64_t now_ns_ = 0;
  Ledger ledger_;
  std::vector<std::vector<Frame>> stacks_;
  /// By process: `shift_ns_` at its end.
  std::vector<int64_t> shifts_ns_;
  /// The same under plain Python.
  std::vector<int64_t> plain_shifts_ns_;
  uint32_t process_ = 0;
  std::vector<Sums> sums_;
  std::map<EntryId, std::pair<FunctionId, PatternPtr>> recorded_entries_;
  SimulatedEntries entries_;
  /// How much later than in the recording it is.
  int64_t shift_ns_ = 0;
  int64_t self_ns_ = 0;
};

}  // namespace

Outcome simulate(Model& model, const Variation& variation, const std::set<FunctionId>& as_recorded,
                 Witness* witness) {
  return Simulation(model, variation, as_recorded, true, witness).run(model.recording.steps, INT64_MAX);
}

Outcome simulate_briefly(Model& model, const Variation& variation, std::span<const Step> steps,
                         int64_t most_ns) {
  return Simulation(model, variation, {}, false, nullptr).run(steps, most_ns);
}

}  // namespace jitscope::replay
