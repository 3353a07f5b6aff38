// The part of Dispatcher that follows the settings, and says what it is doing.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/graph/print.h"
#include "engine/policy/event_log.h"
#include "engine/python/adoption.h"
#include "engine/python/codecs/bytecode.h"
#include "engine/python/dispatcher.h"
#include "engine/python/jit_function.h"
#include "engine/runtime/thread_pool.h"

namespace jitscope::python {
namespace {

constexpr size_t most_reasons = 32;

FunctionId functions_created = 0;

/// Never destroyed, because a dispatcher may end after the statics have.
std::map<FunctionId, Dispatcher*>& living_dispatchers() {
  static auto& living = *new std::map<FunctionId, Dispatcher*>;
  return living;
}

int64_t count_instructions(py::handle function) {
  const py::object code = py::getattr(function, "__code__", py::none());
  try {
    return PyCode_Check(code.ptr()) ? decode(code).native_instructions : 0;
  } catch (const Unsupported&) {
    return 0;  // Capture will give the reason.
  }
}

std::string located(const FellBack& why) {
  return why.file.empty() ? why.reason
                          : fmt::format("{}:{}: {}", std::filesystem::path(why.file).filename().string(),
                                        why.line, why.reason);
}

/// A Python that is newer than jitscope would otherwise only seem slow.
void say_once_if_unknown(const std::string& reason) {
  static bool has_said = false;
  if (reason.starts_with("the unknown ") && !std::exchange(has_said, true)) {
    PySys_FormatStderr("jitscope: %s; CPython runs such code\n", reason.c_str());
  }
}

std::string indented(const std::string& lines) {
  std::string text;
  for (const char letter : lines) {
    if (text.empty() || text.back() == '\n') text += "    ";
    text += letter;
  }
  return text;
}

}  // namespace

Dispatcher::Dispatcher(py::handle function, FunctionInfo info, std::vector<Assignment> own)
    : id_(++functions_created),
      info_(std::move(info)),
      own_settings_(std::move(own)),
      policy_(count_instructions(function), [this](const Event::What& event) { on_policy_event(event); }) {
  tally_.add(info_);
  living_dispatchers()[id_] = this;
}

Dispatcher::~Dispatcher() {
  report_detours();
  living_dispatchers().erase(id_);
}

bool Dispatcher::is_set_to_eager() {
  refresh();
  return policy_.settings().mode == Mode::eager;
}

void Dispatcher::note_detour(const Detour& detour, int64_t start_ns) {
  constexpr int64_t ns_between_reports = 100'000'000;
  auto known = detours_.find(std::tie(detour.is_callback, detour.file, detour.line, detour.reason));
  if (known == detours_.end()) {
    known = detours_.emplace(detour.identity(), detour).first;
    say_once_if_unknown(detour.reason);
  }
  const int64_t now = now_ns();
  known->second.total_ns += now - start_ns;
  if (++known->second.count == 1 || now > detours_reported_ns_ + ns_between_reports) report_detours();
}

void Dispatcher::report_detours() {
  detours_reported_ns_ = now_ns();
  for (const auto& [identity, detour] : detours_) {
    if (detour.count > 0) report(detour);
  }
}

void Dispatcher::report_all_detours() {
  for (const auto& [id, dispatcher] : living_dispatchers()) dispatcher->report_detours();
}

void Dispatcher::mark_inlined(const std::vector<FunctionId>& callees) {
  for (const FunctionId callee : callees) {
    const auto found = living_dispatchers().find(callee);
    if (found == living_dispatchers().end()) continue;
    found->second->inlined_into_.insert(info_.name);
    found->second->update_standing();
  }
}

bool Dispatcher::is_only_overhead() const {
  constexpr double shortest_worth_timing = 2e-6;
  const FunctionStats now = tally_.stats();
  return now.hits + now.misses == 0 && now.eager_seconds.value_or(0) < shortest_worth_timing;
}

void Dispatcher::note_let_go() {
  is_let_go_ = true;
  update_standing();
}

void Dispatcher::refresh() {
  announce();
  const SettingsStore& store = SettingsStore::shared();
  if (settings_version_ == store.version()) return;
  settings_version_ = store.version();
  const Settings settings = resolve_settings(store.changes(), info_.module, info_.name, own_settings_);
  threads_ = settings.threads == 0 ? usable_cores() : static_cast<int>(settings.threads);
  // Some of them were refused under the old settings.
  fallbacks_.clear();
  is_out_of_budget_ = false;
  policy_.configure(settings);
  update_standing();
}

void Dispatcher::announce() {
  EventLog& log = EventLog::shared();
  if (announced_in_ == log.recording()) return;
  announced_in_ = log.recording();
  log.post(id_, info_);
  // What earlier calls cost is no part of this recording.
  if (announced_in_ != 0) {
    for (auto& [identity, detour] : detours_) detour.count = detour.total_ns = 0;
  }
  for (const Assignment& own : own_settings_) {
    log.post(0, SettingChange{{own.name, own.value, info_.module + "." + info_.name}, Origin::program});
  }
  for (const std::shared_ptr<Entry>& entry : entries_) {
    EntryAdded added = entry->added;
    added.inherited = true;
    log.post(id_, std::move(added));
    if (std::optional<EntryCompiled> compiled = entry->compiled) {
      compiled->inherited = true;
      log.post(id_, *compiled);
    }
    if (const std::optional<Decided> verdict = policy_.verdict(entry->added.entry)) log.post(id_, *verdict);
  }
  for (const FellBack& why : reasons_) log.post(id_, why);
  log.post(id_, standing_);
}

void Dispatcher::report(const Event::What& event) {
  tally_.add(event);
  if (EventLog::shared().recording() == announced_in_) EventLog::shared().post(id_, event);
}

void Dispatcher::on_policy_event(const Event::What& event) {
  if (const auto* evicted = std::get_if<Evicted>(&event)) {
    const auto victim =
        std::ranges::find(entries_, evicted->entry, [](const auto& entry) { return entry->added.entry; });
    if (victim != entries_.end()) entries_.erase(victim);
  }
  report(event);
}

void Dispatcher::note_fallback(FellBack why) {
  if (why.file.empty()) std::tie(why.file, why.line) = std::tie(info_.file, info_.line);
  if (!reasons_.empty() && reasons_.back() == why) return;
  say_once_if_unknown(why.reason);
  if (std::erase(reasons_, why) == 0) report(why);
  if (reasons_.size() == most_reasons) reasons_.erase(reasons_.begin());
  reasons_.push_back(std::move(why));
  update_standing();
}

void Dispatcher::update_standing() {
  const std::optional<Standing> decided = policy_.standing();
  Standing now = decided.value_or(Standing{"not compiled", "not called yet"});
  if (is_let_go_) {
    now = {"not compiled", "later calls were not recorded: it is very short, and no array was seen"};
  } else if (!has_been_called_ && !inlined_into_.empty()) {
    now = {"inlined", ""};
  } else if (is_out_of_budget_ && decided) {
    now = {now.verdict == "undecided" ? "eager" : now.verdict,
           "new signatures run eagerly: compiling for them was not paying back"};
  } else if (!reasons_.empty() && policy_.uses_graphs()) {
    now.reason = (decided ? "some calls ran in CPython: " : "") + located(reasons_.back());
  }
  if (!inlined_into_.empty()) {
    now.reason = fmt::format("inlined into {}{}{}", fmt::join(inlined_into_, ", "),
                             now.reason.empty() ? "" : "; ", now.reason);
  }
  if (now != standing_) report(standing_ = now);
}

FunctionStats Dispatcher::stats() {
  refresh();
  collect_finished_compiles();
  return tally_.stats();
}

std::string Dispatcher::describe_segment(const Segment& segment) {
  std::string text = "  guards:\n";
  for (const GuardNote& note : segment.guards.notes) {
    text += fmt::format("    {}: {}\n", note.subject, note.fact);
  }
  text += "  graph:\n" + indented(to_string(*segment.captured.graph));
  return text +
         (segment.executable ? "  steps:\n" + indented(segment.executable->describe()) : "  not compiled\n");
}

std::string Dispatcher::explain() {
  const FunctionStats now = stats();
  std::string text = fmt::format("{} ({}:{}): {}{}{}\n", now.name, now.file, now.line, now.verdict,
                                 now.reason.empty() ? "" : "; ", now.reason);
  for (const std::shared_ptr<Entry>& entry : entries_) {
    text += fmt::format("\nentry {}: {}\n", entry->added.entry, entry->added.signature);
    if (const std::optional<Decided> verdict = policy_.verdict(entry->added.entry)) {
      text += fmt::format("  {} serves: graph {}, eager {}\n", name_of(verdict->side),
                          format_duration(to_seconds(verdict->graph_ns)),
                          format_duration(to_seconds(verdict->eager_ns)));
    }
    text += describe_segment(*entry);
    for (const auto& [key, place] : entry->places) {
      const auto& [code, instruction, is_set] = key.back();
      for (const std::shared_ptr<Segment>& segment : place.segments) {
        if (segment->has_failed) continue;
        text += fmt::format("  from line {} of {}: {}\n", (*code)[instruction].line,
                            to_utf8(code->raw().co_name), segment->guards.signature());
        text += describe_segment(*segment);
      }
    }
  }
  for (const bool is_callback : {true, false}) {
    const char* heading = is_callback ? "\ncallbacks:\n" : "\ngraph breaks:\n";
    for (const auto& [identity, detour] : detours_) {
      if (detour.is_callback != is_callback) continue;
      text += fmt::format("{}  {}\n    reached {} times, {} in Python; remedy: {}\n",
                          std::exchange(heading, ""), located({detour.file, detour.line, detour.reason}),
                          detour.count, format_duration(to_seconds(detour.total_ns)), detour.remedy);
    }
  }
  if (!reasons_.empty()) text += "\nran in CPython:\n";
  for (const FellBack& why : reasons_) text += "  " + located(why) + "\n";
  return text;
}

Dispatcher* dispatcher_of(PyObject* callable) {
  return is_jit_function(callable) ? dispatcher_of_jitted(callable) : dispatcher_of_adopted(callable);
}

}  // namespace jitscope::python
