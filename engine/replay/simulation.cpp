#include "engine/replay/simulation.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/policy/call_protocol.h"
#include "engine/replay/doubts.h"
#include "engine/replay/fit.h"
#include "engine/replay/ledger.h"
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
  /// Set if it was recorded eagerly and now runs as this entry, or op by op on another device.
  PatternPtr inlines;
  /// The recorded time of the calls that it then no longer makes.
  int64_t inlined_ns = 0;
};

class Simulation {
 public:
  Simulation(Model& model, const Variation& variation, bool keeps_stats, Witness* witness)
      : model_(model),
        recording_(model.recording),
        variation_(variation),
        keeps_stats_(keeps_stats),
        witness_(witness),
        ledger_([this](FunctionId function, const Decision& decision) {
          if (witness_ != nullptr) witness_->saw(function, decision, now_ns_);
        }),
        stacks_(recording_.thread_ids.size()),
        shifts_ns_(recording_.processes.size()),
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
    for (Outcome::Function& function : outcome.functions) {
      if (function.stats.graph_calls == 0) function.stats.graph_breaks = function.stats.callbacks = 0;
      doubts_[function.id].state(function, model_.times, model_.costs);
    }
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
      if (account == nullptr || account->policy == nullptr) continue;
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

  /// Those from before the recording are there whatever the settings.
  void adopt_entries(FunctionId function) {
    doubts_.resize(std::max<size_t>(doubts_.size(), function + 1));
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
    const Settings& settings = ledger_.account(callee.function)->policy->settings();
    if (settings.mode == Mode::eager && caller.call.has(Call::ran_graph)) return false;
    if (!settings.device.is_cpu() && settings.device != caller.call.device) return false;
    if (std::ranges::count(caller.inlines->inlined, callee.function) == 0) {
      // A pattern ends at the first callback, and the code after that inlines whatever it can.
      const PatternPtr& pattern = recording_.schemas[callee.schema].schema.pattern;
      const bool is_recursive = callee.function == caller.call.function;
      if (model_.times.of(caller.call.function, caller.call.device).calls_from_graphs) return false;
      if (!is_recursive && pattern && pattern->is_refusal) return false;
      if (!is_recursive) ++doubts_[caller.call.function].guessed_inlinings;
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

  void begin(const Step& step) {
    const Call& recorded = recording_.calls[step.index];
    const Ledger::Account* account = ledger_.account(recorded.function);
    if (account == nullptr || account->policy == nullptr) return;
    FunctionPolicy& policy = *account->policy;
    std::vector<Frame>& stack = stacks_[step.thread];
    const bool is_part_of_a_graph = !stack.empty() && is_inlined(stack.back(), recorded);
    const Device device = device_of(recorded, policy, stack.empty() ? nullptr : &stack.back());
    Frame& frame =
        stack.emplace_back(Frame{.index = step.index, .call = recorded, .is_inlined = is_part_of_a_graph});
    if (is_part_of_a_graph) return;
    Call& call = frame.call;
    call.device = device;
    call.start_ns += shift_ns_;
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
      ++doubts_[call.function].unsigned_calls;
      call.flags |= recorded.flags & (Call::ran_graph | Call::hit | Call::miss);
    }
    shift_ns_ += call.overhead_ns - recorded.overhead_ns;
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
    if (held != nullptr && cost.is_estimate) ++doubts_[call.function].estimated_entries;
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

  void end(const Step& step) {
    std::vector<Frame>& stack = stacks_[step.thread];
    // Greenlets interleave calls on one thread, and a call may have begun before the recording.
    auto place = stack.end();
    while (place != stack.begin() && (place - 1)->index != step.index) --place;
    if (place == stack.begin()) return;
    Frame& frame = *--place;
    Call& call = frame.call;
    const Call& recorded = recording_.calls[step.index];
    Ledger::Account& account = *ledger_.account(call.function);
    shift_ns_ -= recorded.run_ns() - recorded.children_ns;
    if (frame.is_inlined) shift_ns_ -= recorded.overhead_ns;
    if (!frame.is_inlined && account.policy != nullptr) {
      const DeviceTimes::Estimate estimate = model_.times.estimate(step.index, call.device, call.side());
      const bool holds_the_inlined =
          estimate.knows_side && (estimate.knows_device || call.has(Call::ran_graph));
      const int64_t own_ns = estimate.self_ns + (holds_the_inlined ? 0 : frame.inlined_ns);
      shift_ns_ += own_ns;
      self_ns_ += call.overhead_ns + own_ns;
      frame.callees.complete(call);
      call.duration_ns = call.overhead_ns + own_ns + call.children_ns;
      now_ns_ = call.end_ns();
      account.policy->finish(call);
      // What stands in for an unknown time on a device must reach no median.
      if (call.device != recorded.device && !(estimate.knows_device && estimate.knows_side)) {
        call.flags |= Call::unawaited;
      }
      if (witness_ != nullptr) witness_->saw(call, step.thread, *account.policy);
      if (keeps_stats_) account.tally.add(call);
      if (call.side() != recorded.side() || call.device != recorded.device) {
        doubts_[call.function].note_moved(call, recorded, estimate, recording_);
      }
      if (place != stack.begin()) (place - 1)->callees.add(call, frame.callees, frame.is_learning);
    }
    stack.erase(place);
  }

  Model& model_;
  const Recording& recording_;
  const Variation& variation_;
  bool keeps_stats_;
  Witness* witness_;
  int64_t now_ns_ = 0;
  Ledger ledger_;
  std::vector<std::vector<Frame>> stacks_;
  /// By process: `shift_ns_` at its end.
  std::vector<int64_t> shifts_ns_;
  uint32_t process_ = 0;
  std::vector<Doubts> doubts_;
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

Outcome simulate(Model& model, const Variation& variation, Witness* witness) {
  return Simulation(model, variation, true, witness).run(model.recording.steps, INT64_MAX);
}

Outcome simulate_briefly(Model& model, const Variation& variation, std::span<const Step> steps,
                         int64_t most_ns) {
  return Simulation(model, variation, false, nullptr).run(steps, most_ns);
}

}  // namespace jitscope::replay
