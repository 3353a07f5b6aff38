#include "engine/replay/witness.h"

#include <algorithm>
#include <utility>

#include "engine/core/overloaded.h"
#include "engine/reasons/why.h"

namespace jitscope::replay {
namespace {

constexpr size_t calls_in_a_batch = 8192;

std::string signature_of(const Pattern& pattern) {
  std::string text = pattern.kind;
  for (const Symbol& symbol : pattern.symbols) text += ", " + symbol.name + ": " + symbol.text();
  return text;
}

/// Patterns hold other facts only as hashes, so these are all that can be put into words.
std::vector<Missed::Difference> differences_between(const Pattern& before, const Pattern& now) {
  std::vector<Missed::Difference> differences;
  if (before.device != now.device) {
    differences.push_back({"the device", before.device.name(), now.device.name()});
  }
  if (before.kind != now.kind) differences.push_back({"the arguments", before.kind, now.kind});
  for (const Symbol& symbol : now.symbols) {
    const Symbol* old = before.symbol_on(symbol.subject);
    if (old == nullptr || old->is_free || old->value == symbol.value) continue;
    differences.push_back(
        {symbol.name, old->text(), symbol.text_of(symbol.value), "", 0, Missed::Difference::Kind::constant});
  }
  return differences;
}

}  // namespace

Witness::Witness(const Recording& recording, Taker take) : recording_(recording), take_(std::move(take)) {}

void Witness::post(int64_t time_ns, FunctionId function, Event::What what) {
  // The others were not called while it was recorded.
  if (function == 0 || recording_.functions.contains(function)) {
    batch_.events.push_back({time_ns, function, std::move(what)});
  }
}

void Witness::add_entry(FunctionId function, const CacheEntry& entry, int64_t capture_ns, int64_t now_ns) {
  const auto [older, pattern] = std::exchange(newest_[function], {entry.id, entry.pattern});
  if (pattern && capture_ns > 0) {
    post(now_ns, function, Missed{older, entry.id, differences_between(*pattern, *entry.pattern)});
  }
  post(now_ns, function,
       EntryAdded{.entry = entry.id,
                  .signature = signature_of(*entry.pattern),
                  .reach = entry.pattern->reach(),
                  .nodes = entry.nodes,
                  .bytes = entry.bytes,
                  .capture_ns = capture_ns,
                  .inherited = capture_ns == 0,
                  .mask_bit = entry.mask_bit,
                  .device = entry.pattern->device});
}

void Witness::note_settings(const std::vector<SettingChange>& changes, int64_t now_ns) {
  for (const SettingChange& change : changes) {
    if (std::ranges::find(changes_, change) == changes_.end()) post(now_ns, 0, change);
  }
  changes_ = changes;
}

void Witness::note_status(FunctionId function, const FunctionPolicy& policy, int64_t now_ns) {
  const FunctionStatus now = policy.status().value_or(FunctionStatus{Verdict::not_compiled});
  if (std::exchange(statuses_[function], now) != now) post(now_ns, function, now);
}

void Witness::saw(FunctionId function, const Input& input, const FunctionPolicy* policy, int64_t now_ns) {
  std::visit(
      Overloaded{
          [&](const input::Configured& configured) { note_settings(configured.changes, now_ns); },
          [&](const input::Introduced& introduced) {
            post(now_ns, function, introduced.info);
            for (const auto& [own, origin] : {std::pair(&introduced.advice.settings, Origin::profile),
                                              std::pair(&introduced.own_settings, Origin::program)}) {
              for (const Assignment& each : *own) {
                post(
                    now_ns, 0,
                    SettingChange{{each.name, each.value, introduced.info.full_name(), each.device}, origin});
              }
            }
            for (const auto& entry : policy->cache().entries()) add_entry(function, *entry, 0, now_ns);
          },
          [&](const input::Captured& captured) {
            const CacheEntry* entry = policy->cache().find(captured.entry);
            const int64_t capture_ns = std::max<int64_t>(1, captured.duration_ns);
            if (entry != nullptr) add_entry(function, *entry, capture_ns, now_ns + capture_ns);
          },
          [&](const input::Compiled& compiled) {
            post(now_ns, function,
                 EntryCompiled{.entry = compiled.entry,
                               .compile_ns = compiled.duration_ns,
                               .waited_ns = compiled.waited_ns,
                               .setup_ns = compiled.setup_ns,
                               .code_bytes = compiled.bytes,
                               .error = compiled.succeeded ? Reason() : Why::compile_failed_in_recording,
                               .start_ns = now_ns - compiled.duration_ns});
          },
          [&](const input::Grew& grew) {
            post(now_ns, function,
                 EntryGrew{grew.entry, grew.nodes, grew.bytes, grew.duration_ns, "", now_ns});
          },
          [&](const input::Commanded&) { post(now_ns, 0, Journaled{++journaled_, now_ns, function, input}); },
          [&](const input::Retired&) { post(now_ns, 0, Journaled{++journaled_, now_ns, function, input}); },
          [](const auto&) {},
      },
      input);
  if (policy != nullptr) note_status(function, *policy, now_ns);
}

void Witness::saw(FunctionId function, const Decision& decision, int64_t now_ns) {
  std::visit([&](const auto& event) { post(now_ns, function, event); }, decision);
}

void Witness::saw(const Call& call, uint16_t thread, FunctionPolicy& policy) {
  const int64_t id = recording_.thread_ids[thread];
  auto own = std::ranges::find(batch_.threads, id, &EventBatch::ThreadCalls::thread);
  if (own == batch_.threads.end()) own = batch_.threads.insert(own, {id, {}});
  own->calls.push_back(call);
  own->calls.back().first_value = static_cast<uint32_t>(own->values.size());
  std::copy_n(recording_.values_of(call), call.value_count, std::back_inserter(own->values));
  if (policy.take_news()) note_status(call.function, policy, call.end_ns());
  if (own->calls.size() == calls_in_a_batch) flush();
}

void Witness::begin_process(size_t process) {
  flush();
  process_ = process;
  newest_.clear();
}

void Witness::flush() { take_(std::exchange(batch_, {}), recording_.processes[process_].id); }

}  // namespace jitscope::replay
