#include "engine/replay/ledger.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"
#include "engine/core/overloaded.h"
#include "engine/reasons/why.h"

namespace jitscope::replay {
namespace {

constexpr FunctionId most_functions = 1 << 24;

/// A process that hardly called the function does not take away what another found.
std::optional<FunctionStatus> status_of(const Ledger::Account& account) {
  std::optional<FunctionStatus> own = account.policy == nullptr ? std::nullopt : account.policy->status();
  const bool says_nothing = !own || own->verdict == Verdict::undecided;
  return says_nothing && account.last_status ? account.last_status : own;
}

}  // namespace

Ledger::Ledger(Listener listener)
    : policy_([this, listener = std::move(listener)](FunctionId function, const Decision& decision) {
        if (const auto* evicted = std::get_if<Evicted>(&decision)) accounts_[function]->tally.add(*evicted);
        if (listener) listener(function, decision);
      }) {}

void Ledger::open_account(FunctionId function, const input::Introduced& introduced) {
  if (function >= most_functions) throw UserError("the session has too many functions to replay");
  accounts_.resize(std::max<size_t>(accounts_.size(), function + 1));
  std::unique_ptr<Account>& own = accounts_[function];
  if (!own || !own->is_carried_over) own = std::make_unique<Account>();
  Tally& tally = own->tally;
  tally.add(introduced.info);
  for (const input::Introduced::Entry& entry : introduced.entries) {
    if (!entry.is_refused) tally.add(EntryAdded{.entry = entry.id, .bytes = entry.bytes, .inherited = true});
  }
}

void Ledger::apply(FunctionId function, const Input& input, int64_t now_ns) {
  if (const auto* introduced = std::get_if<input::Introduced>(&input)) open_account(function, *introduced);
  Account* own = account(function);
  const auto holds = [&](EntryId entry) {
    return own != nullptr && own->policy != nullptr && own->policy->cache().find(entry) != nullptr;
  };
  const auto* grew = std::get_if<input::Grew>(&input);
  const int64_t grown_bytes = grew != nullptr && holds(grew->entry) ? grew->bytes : 0;
  if (own != nullptr && own->policy != nullptr && std::holds_alternative<input::Retired>(input)) {
    own->last_status = status_of(*own);
  }

  policy_.apply(function, input, now_ns);
  policy_.take_released();
  peak_bytes_ = std::max(peak_bytes_, policy_.held_bytes());
  if (own == nullptr) return;
  own->policy = policy_.function(function);
  if (own->policy == nullptr) return;
  own->peak_entries = std::max(own->peak_entries, std::ssize(own->policy->cache().entries()));
  std::visit(Overloaded{
                 [&](const input::Captured& captured) {
                   if (!holds(captured.entry)) return;
                   own->tally.add(EntryAdded{.entry = captured.entry,
                                             .bytes = captured.pattern->held_bytes,
                                             .capture_ns = captured.duration_ns});
                 },
                 [&](const input::Compiled& compiled) {
                   own->tally.add(EntryCompiled{
                       .compile_ns = compiled.duration_ns,
                       .code_bytes = compiled.bytes,
                       .error = compiled.succeeded ? Reason() : Why::compile_failed_in_recording});
                 },
                 [&](const input::Grew& growth) {
                   own->tally.add(EntryGrew{.bytes = grown_bytes, .compile_ns = growth.duration_ns});
                 },
                 [](const auto&) {},
             },
             input);
}

void Ledger::end_process() {
  for (FunctionId function = 0; function < accounts_.size(); ++function) {
    Account* own = account(function);
    if (own == nullptr) continue;
    if (own->policy != nullptr) apply(function, input::Retired{}, 0);
    own->is_carried_over = true;
  }
}

Outcome Ledger::close(const Recording& recording) const {
  Outcome outcome{.duration_ns = recording.duration_ns, .peak_bytes = peak_bytes_};
  for (const auto& [id, recorded] : recording.functions) {
    const Account* own = account(id);
    if (own == nullptr) continue;
    FunctionStats stats = own->tally.stats();
    const std::optional<FunctionStatus> status = status_of(*own);
    stats.verdict = status && stats.calls > 0 ? status->verdict : recorded.verdict;
    stats.reason = status && stats.calls > 0 ? status->text() : recorded.reason;
    stats.graph_breaks = recorded.graph_breaks;
    stats.callbacks = recorded.callbacks;
    stats.is_partial = recorded.is_partial;
    outcome.functions.push_back({id, std::move(stats), own->peak_entries});
  }
  return outcome;
}

}  // namespace jitscope::replay
