#include "engine/replay/simulation.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/core/hash.h"
#include "engine/policy/call_protocol.h"
#include "engine/replay/doubts.h"
#include "engine/replay/fit.h"
#include "engine/replay/ledger.h"
#include "engine/replay/nesting.h"
#include "engine/replay/overlap.h"
#include "engine/replay/witness.h"

namespace jitscope::replay {
namespace {

using Step = Recording::Step;

constexpr size_t most_fits = 64;
constexpr uint32_t calls_between_checks = 1024;

/// The attachment of a simulated entry.
struct Built {
  BuildCost cost;
  /// Of a background compile.
  int64_t done_at_ns = 0;
  int64_t setup_ns = 0;
  bool has_run = false;
  protocol::IdleWatch idle;
  /// Each schema has one place here, which it may share.
  std::vector<Fit> fits;
};

/// A call in progress.
struct Frame {
  uint32_t index = 0;
  Call call;
  bool is_learning = false;
  protocol::Callees callees;
  /// It is part of its caller's graph, and is no call of its own.
  bool is_inlined = false;
  /// That graph is a loop's, which counts such calls.
  bool is_in_a_loop = false;
  /// Set if it was recorded eagerly and now runs as this entry, or op by op on another device.
  PatternPtr inlines;
  /// The recorded time of the calls that it then no longer makes.
  int64_t inlined_ns = 0;
  /// What those would take under plain Python.
  Estimate inlined_plain;
  /// How much longer than in the recording the calls inside it have taken.
  int64_t callees_shift_ns = 0;
};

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
        fit_mask_(std::min(std::bit_ceil(recording_.schemas.size()), most_fits) - 1) {}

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
      const Recording& recording = simulation.recording_;
      Fit& fit = built(held).fits[call.schema & simulation.fit_mask_];
      if (fit.schema() != call.schema) fit = Fit(*held.pattern, recording.schemas[call.schema].schema);
      return held.pattern->device == call.device && fit.holds_for(recording.values_of(call));
    }
    void capture() { simulation.capture(policy, call); }
    static bool read_signature() { return true; }
    [[nodiscard]] bool lacks_code() const { return entry().code <= CodeState::ordered; }
    static bool still_fits() { return true; }
    static void resume_compile() {}
    void compile(bool waits) { simulation.compile(entry(), call, waits); }
    [[nodiscard]] bool is_compiled(const CacheEntry& held) const {
      return built(held).done_at_ns <= now_ns();
    }
    void install(const CacheEntry& held) { simulation.install(call.function, held, false, now_ns()); }
    void apply(const Input& input) { simulation.apply(call.function, input, call.start_ns); }
    [[nodiscard]] bool is_compiler_busy() const { return now_ns() < simulation.compiler_free_at_ns_; }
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
    compiler_free_at_ns_ = INT64_MIN;
    set_up_.clear();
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
    const EntryCache& cache = ledger_.policy().function(function)->cache();
    for (const EntryCache::Entries* list : {&cache.entries(), &cache.refusals()}) {
      for (const auto& entry : *list) {
        entry->attachment = std::make_shared<Built>(Built{.cost = model_.costs.of(function, *entry->pattern),
                                                          .has_run = entry->code == CodeState::ready,
                                                          .fits = std::vector<Fit>(fit_mask_ + 1)});
      }
    }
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

  static Built& built(const CacheEntry& entry) { return *static_cast<Built*>(entry.attachment.get()); }

  bool is_inlined(Frame& caller, const Call& callee) {
    if (caller.is_inlined || !caller.inlines) return caller.is_inlined;
    // A graph holds its function's own loops.
    if (callee.has(Call::batch)) {
      caller.inlined_ns += callee.run_ns();
      return true;
    }
    const Settings& settings = ledger_.account(callee.function)->policy->settings();
    if (settings.mode == Mode::eager && caller.call.has(Call::ran_graph)) return false;
    if (!settings.device.is_cpu() && settings.device != caller.call.device) return false;
    if (std::ranges::count(caller.inlines->inlined, callee.function) == 0) {
      // A pattern ends at the first callback, and the code after that inlines whatever it can.
      const PatternPtr& pattern = recording_.schemas[callee.schema].schema.pattern;
      if (model_.times.of(caller.call.function, caller.call.device).calls_from_graphs) return false;
      if (callee.function == caller.call.function) {
        // Recursion is inlined only to a depth that is known when capturing, and is a callback otherwise.
        const auto stats = recording_.functions.find(callee.function);
        if (stats != recording_.functions.end() && stats->second.callbacks + stats->second.graph_breaks > 0) {
          return false;
        }
      } else {
        if (pattern && pattern->is_refusal) return false;
        ++sums_[caller.call.function].doubts.guessed_inlinings;
      }
    }
    caller.inlined_ns += callee.run_ns();
    return true;
  }

  /// A caller on a device is taken to pass on its arrays, unless the recording shows that it did not.
  [[nodiscard]] Device device_of(const Call& recorded, const FunctionPolicy& policy,
                                 const Frame* caller) const {
    if (!policy.settings().device.is_cpu()) return policy.settings().device;
    const bool was_called_from_a_device =
        caller != nullptr && !recording_.calls[caller->index].device.is_cpu();
    if (was_called_from_a_device) return recorded.device.is_cpu() ? Device() : caller->call.device;
    if (recorded.has(Call::followed_tensor)) return recorded.device;
    return caller == nullptr ? Device() : caller->call.device;
  }

  Frame* caller_among(std::span<Frame> frames, const Call& callee) const {
    const auto found = std::ranges::find_if(frames.rbegin(), frames.rend(), [&](const Frame& each) {
      return may_hold(recording_.calls[each.index], callee);
    });
    return found == frames.rend() ? nullptr : &*found;
  }

  void begin(const Step& step) {
    const Call& recorded = recording_.calls[step.index];
    const Ledger::Account* account = ledger_.account(recorded.function);
    if (account == nullptr || account->policy == nullptr) return;
    FunctionPolicy& policy = *account->policy;
    std::vector<Frame>& stack = stacks_[step.thread];
    Frame* const caller = caller_among(stack, recorded);
    const bool is_part_of_a_graph = caller != nullptr && is_inlined(*caller, recorded);
    const Device device = device_of(recorded, policy, caller);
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

  void capture(const FunctionPolicy& policy, Call& call) {
    Pattern pattern = model_.captures.capture(call, policy);
    const BuildCost cost = model_.costs.of(call.function, pattern);
    const int64_t allowance_ns = policy.capture_allowance_ns(call.start_ns);
    if (cost.was_abandoned && cost.capture_ns > allowance_ns) {
      apply(call.function, input::Abandoned{allowance_ns}, call.start_ns);
      call.overhead_ns += allowance_ns;
      return;
    }
    pattern.nodes = cost.nodes;
    const EntryId id = ++last_entry_;
    apply(call.function,
          input::Captured{id, std::make_shared<const Pattern>(std::move(pattern)), cost.capture_ns},
          call.start_ns);
    call.overhead_ns += cost.capture_ns;
    CacheEntry* held = policy.cache().find(id);
    if (held != nullptr) call.entry = id;
    if (held != nullptr && cost.is_estimate) ++sums_[call.function].doubts.estimated_entries;
    if (held == nullptr) held = policy.cache().find_refusal(id);
    if (held != nullptr) {
      held->attachment =
          std::make_shared<Built>(Built{.cost = cost, .fits = std::vector<Fit>(fit_mask_ + 1)});
    }
  }

  void compile(const CacheEntry& entry, Call& call, bool waits) {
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

  void install(FunctionId function, const CacheEntry& entry, bool has_waited, int64_t now_ns) {
    const Built& own = built(entry);
    const int64_t duration_ns = own.cost.compile_ns + own.setup_ns;
    apply(function,
          input::Compiled{entry.id, own.cost.compiles, own.cost.bytes, duration_ns,
                          has_waited ? duration_ns : 0, own.setup_ns},
          now_ns);
  }

  void run_graph(const FunctionPolicy& policy, Frame& frame) {
    Call& call = frame.call;
    const Call& recorded = recording_.calls[frame.index];
    const CacheEntry& entry = *policy.cache().find(call.entry);
    Built& own = built(entry);
    const bool only_raises = recorded.has(Call::raised) && entry.pattern->nodes <= 1;
    const bool is_idle =
        !recorded.has(Call::ran_graph) &&
        (only_raises || (recorded.has(Call::sent_to_graph) && recorded.device == call.device) ||
         model_.times.of(call.function, call.device).is_idle());
    if (!is_idle) call.flags |= Call::ran_graph;
    if (!is_idle && !recorded.has(Call::ran_graph) && recorded.children_ns > 0) frame.inlines = entry.pattern;
    if (own.idle.note(call, policy)) apply(call.function, input::Idled{entry.id}, call.start_ns);
    if (std::exchange(own.has_run, true) || own.cost.later_ns == 0) return;
    const BuildCost cost = own.cost;
    const int64_t waited_ns = policy.measures() ? 0 : cost.later_ns;
    call.overhead_ns += waited_ns;
    call.flags |= Call::disturbed;
    apply(call.function, input::Grew{entry.id, cost.later_nodes, cost.later_bytes, cost.later_ns, waited_ns},
          call.start_ns);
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
    if (!plain && call.side() == Side::graph) sums.uncompared_calls += call.iterations;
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
    Frame* const caller = caller_among({stack.begin(), place}, recorded);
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
  size_t fit_mask_;
  /// Above any that a program has handed out.
  EntryId last_entry_ = EntryId{1} << 31;
  /// How much later than in the recording it is.
  int64_t shift_ns_ = 0;
  int64_t self_ns_ = 0;
  int64_t compiler_free_at_ns_ = INT64_MIN;
  /// Those whose compiler has been loaded.
  std::set<Device> set_up_;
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
