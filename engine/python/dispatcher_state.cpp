// The part of Dispatcher that follows the settings, and says what it is doing.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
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

Dispatcher::~Dispatcher() { living_dispatchers().erase(id_); }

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
    text += "  guards:\n";
    for (const GuardNote& note : entry->guards.notes) {
      text += fmt::format("    {}: {}\n", note.subject, note.fact);
    }
    text += "  graph:\n" + indented(entry->added.graph);
    text += entry->executable ? "  steps:\n" + indented(entry->executable->describe()) : "  not compiled\n";
  }
  if (!reasons_.empty()) text += "\nran in CPython:\n";
  for (const FellBack& why : reasons_) text += "  " + located(why) + "\n";
  return text;
}

Dispatcher* dispatcher_of(PyObject* callable) {
  return is_jit_function(callable) ? dispatcher_of_jitted(callable) : dispatcher_of_adopted(callable);
}

}  // namespace jitscope::python
