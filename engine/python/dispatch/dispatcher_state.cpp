// The part of Dispatcher that says what it is doing.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/python/api/jit_object.h"
#include "engine/python/bytecode/bytecode.h"
#include "engine/python/bytecode/code_identity.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/bytecode/listing.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/eager/op_ledger.h"

namespace jitscope::python {
namespace {

constexpr size_t most_reasons = 32;
constexpr int most_repeated_reasons = 16;

FunctionId functions_created = 0;

void describe_bytecode(py::handle code, FunctionInfo& info) {
  if (!PyCode_Check(code.ptr())) return;
  info.code = identity_of_code(code);
  try {
    info.instructions = decode(code).native_instructions;
  } catch (const Unsupported&) {
    return;  // Capture will give the reason.
  }
}

/// A Python that is newer than jitscope would otherwise only seem slow.
void say_once_if_unknown(const std::string& reason) {
  static bool has_said = false;
  if (reason.starts_with("the unknown ") && !std::exchange(has_said, true)) {
    PySys_FormatStderr("jitscope: %s; CPython runs such code\n", reason.c_str());
  }
}

}  // namespace

std::string located(const Fallback& why) {
  return why.file.empty() ? why.reason
                          : fmt::format("{}:{}: {}", std::filesystem::path(why.file).filename().string(),
                                        why.line, why.reason);
}

Dispatcher::Dispatcher(py::handle function, FunctionInfo info, std::optional<std::vector<Assignment>> own)
    : id_(++functions_created),
      is_jitted_(own.has_value()),
      introduced_{.info = std::move(info),
                  .own_settings = std::move(own).value_or(std::vector<Assignment>())},
      signatures_(id_),
      code_(py::getattr(function, "__code__", py::none())) {
  // A spawned child imports the script under this name, and its functions are the script's all the same.
  if (introduced_.info.module == "__mp_main__") introduced_.info.module = "__main__";
  describe_bytecode(code_, introduced_.info);
  tally_.add(introduced_.info);
}

Dispatcher::~Dispatcher() {
  if (policy_ == nullptr) return;
  report_totals();
  live_.retire(id_);
}

bool Dispatcher::is_set_to_eager() {
  refresh();
  return policy_->settings().mode == Mode::eager;
}

void Dispatcher::note_side_exit(const SideExit& side_exit, int64_t start_ns) {
  auto known =
      side_exits_.find(std::tie(side_exit.is_callback, side_exit.file, side_exit.line, side_exit.reason));
  if (known == side_exits_.end()) {
    known = side_exits_.emplace(side_exit.identity(), side_exit).first;
    say_once_if_unknown(side_exit.reason);
  }
  const int64_t now = now_ns();
  known->second.total_ns += now - start_ns;
  if (++known->second.count == 1 || now > totals_reported_ns_ + ns_between_reports) report_totals();
}

void Dispatcher::report_totals() {
  totals_reported_ns_ = now_ns();
  for (const auto& [identity, side_exit] : side_exits_) {
    if (side_exit.count > 0) report(side_exit);
  }
  if (!failures_.counts.empty()) report(std::exchange(failures_, {}));
  report_device_work();
}

void Dispatcher::report_all_totals() {
  LivePolicy& live = LivePolicy::shared();
  live.catch_up();
  // By id, because an eviction may free a function.
  for (auto next = live.dispatchers().begin(); next != live.dispatchers().end();) {
    const auto [id, dispatcher] = *next;
    dispatcher->report_totals();
    dispatcher->collect_finished_compiles();
    next = live.dispatchers().upper_bound(id);
  }
  OpLedger::shared().report();
}

void Dispatcher::mark_inlined(const std::vector<FunctionId>& callees) {
  for (const FunctionId callee : callees) {
    const auto found = live_.dispatchers().find(callee);
    if (found == live_.dispatchers().end()) continue;
    found->second->inlined_into_.insert(name());
    found->second->update_status();
  }
}

bool Dispatcher::is_only_overhead() const {
  constexpr double shortest_worth_timing = 2e-6;
  const FunctionStats now = tally_.stats();
  return now.hits + now.misses == 0 && now.eager_seconds.value_or(0) < shortest_worth_timing;
}

void Dispatcher::note_let_go() {
  is_let_go_ = true;
  refresh();
  update_status();
}

void Dispatcher::announce() {
  if (policy_ == nullptr) {
    policy_ = &live_.enrol(*this, introduced_);
    update_status();
  }
  report_device_work();
  announced_in_ = live_.recording();
  if (announced_in_ != 0) post_what_is_inherited();
  failures_ = {};
  signatures_.forget();
}

void Dispatcher::post_what_is_inherited() {
  EventLog& log = EventLog::shared();
  offer_cell_source(file());
  log.post(id_, introduced_.info);
  if (PyCode_Check(code_.ptr())) log.post(id_, list_bytecode(code_));
  // What earlier calls cost is no part of this recording.
  for (auto& [identity, side_exit] : side_exits_) side_exit.count = side_exit.total_ns = 0;
  const auto post_settings = [&](const std::vector<Assignment>& assignments, Origin origin) {
    for (const Assignment& own : assignments) {
      log.post(0, SettingChange{{own.name, own.value, introduced_.info.full_name(), own.device}, origin});
    }
  };
  post_settings(policy_->advice().settings, Origin::profile);
  post_settings(introduced_.own_settings, Origin::program);
  for (const auto& held : policy_->cache().entries()) {
    const std::shared_ptr<Entry> entry = entry_of(*held);
    EntryAdded added = entry->added;
    offer_cell_sources(added.guards);
    added.inherited = true;
    added.mask_bit = held->mask_bit;
    log.post(id_, std::move(added));
    const auto announce_graph = [&](Segment& segment) {
      segment.runs = segment.timed.runs = 0;
      post_outline(held->id, segment);
    };
    announce_graph(*entry);
    entry->mixed_runs = 0;
    for (const auto& [key, place] : entry->places) {
      for (const std::shared_ptr<Segment>& segment : place.segments) announce_graph(*segment);
    }
    if (std::optional<EntryCompiled> compiled = entry->compiled) {
      compiled->inherited = true;
      log.post(id_, *compiled);
    }
    for (const Contest& contest : held->contests) {
      if (contest.verdict()) log.post(id_, *contest.verdict());
    }
  }
  for (const Fallback& why : reasons_) log.post(id_, why);
  for (const Fallback& why : host_reasons_) log.post(id_, why);
  log.post(id_, status_);
}

void Dispatcher::post_outline(EntryId entry, const Segment& segment) const {
  if (announced_in_ == 0 || announced_in_ != EventLog::shared().recording() || !segment.captured.graph) {
    return;
  }
  EventLog::shared().post(
      id_,
      GraphOutlined{entry, segment.part, segment.captured.outline(segment.guards, segment.executable.get())});
}

CapturedGraph::Outcome Dispatcher::run_and_time_tasks(Segment& segment, Slots& slots, const Call& call) {
  TaskTimes times{std::vector<int64_t>(segment.executable->schedule().tasks.size())};
  CapturedGraph::Outcome outcome =
      segment.captured.run(*segment.executable, segment.guards, slots, threads(), &times);
  if (outcome.declined != nullptr || !times.is_whole()) return outcome;
  TasksTimed& timed = segment.timed;
  // The first run may be cold, so it stands only until there is another.
  if (timed.runs == 0 || segment.runs == 2) {
    timed = {call.entry, segment.part, 0, std::vector<int64_t>(times.total_ns.size())};
  }
  std::ranges::transform(timed.total_ns, times.total_ns, timed.total_ns.begin(), std::plus());
  if (std::has_single_bit(static_cast<uint64_t>(++timed.runs))) report(timed);
  return outcome;
}

void Dispatcher::report(const Event::What& event) {
  tally_.add(event);
  if (EventLog::shared().recording() == announced_in_) EventLog::shared().post(id_, event);
}

void Dispatcher::report_decision(const Decision& decision) {
  std::visit([&](const auto& event) { report(event); }, decision);
}

void Dispatcher::note_fallback(Fallback why) {
  if (why.file.empty()) std::tie(why.file, why.line) = std::tie(introduced_.info.file, introduced_.info.line);
  if (!reasons_.empty() && reasons_.back() == why) return;
  // Reasons that take turns would otherwise change the status, and add to the session, at every call.
  const bool is_known = std::ranges::count(reasons_, why) > 0;
  if (is_known && repeated_reasons_ == most_repeated_reasons) return;
  say_once_if_unknown(why.reason);
  if (is_known) {
    ++repeated_reasons_;
    std::erase(reasons_, why);
  } else {
    report(why);
  }
  if (reasons_.size() == most_reasons) reasons_.erase(reasons_.begin());
  reasons_.push_back(std::move(why));
  update_status();
}

void Dispatcher::update_status() {
  const std::optional<FunctionStatus> decided = policy_->status();
  FunctionStatus now = decided.value_or(
      FunctionStatus{"not compiled", has_been_called_ ? "it holds no entry now" : "not called yet"});
  // A change of settings gives what was over a limit another try.
  if (policy_->cache().refusals().empty()) {
    std::erase_if(reasons_, [&](const Fallback& why) { return limit_reasons_.contains(why.reason); });
  }
  if (is_let_go_) {
    now = {"not compiled", "later calls were not recorded: it is very short, and no array was seen"};
  } else if (!has_been_called_ && !inlined_into_.empty()) {
    now = {"inlined", ""};
  } else if (!reasons_.empty() && policy_->uses_graphs() && !(decided && policy_->has_ever_stopped())) {
    now.reason = (decided ? "some calls ran in CPython: " : "") + located(reasons_.back());
  } else if (!decided && has_been_called_ && !tally_.has_captured()) {
    now = {"undecided", "waits its turn, because the program's time for compiling is used up"};
  }
  if (const std::string& notice = policy_->advice().notice; !notice.empty()) {
    now.reason += fmt::format("{}measured anew: {}", now.reason.empty() ? "" : "; ", notice);
    if (std::exchange(notice_given_, notice) != notice) {
      fmt::print(stderr, "jitscope: {} is measured anew: {}\n", name(), notice);
    }
  }
  if (!inlined_into_.empty()) {
    now.reason = fmt::format("inlined into {}{}{}", fmt::join(inlined_into_, ", "),
                             now.reason.empty() ? "" : "; ", now.reason);
  }
  if (now != status_) report(status_ = now);
}

FunctionStats Dispatcher::stats() {
  refresh();
  collect_finished_compiles();
  report_device_work();
  return tally_.stats();
}

Dispatcher* dispatcher_of(PyObject* callable) { return static_cast<Dispatcher*>(callee_of(callable)); }

}  // namespace jitscope::python
