#include "engine/policy/policy.h"

#include <tuple>
#include <utility>

#include "engine/core/overloaded.h"
#include "engine/reasons/why.h"

namespace jitscope {

Policy::Policy(std::function<void(FunctionId, const Decision&)> listener) {
  process_.listener = std::move(listener);
}

FunctionPolicy* Policy::function(FunctionId id) const {
  const auto found = functions_.find(id);
  return found == functions_.end() ? nullptr : found->second.get();
}

std::optional<int64_t> Policy::spare_bytes() const {
  return limit_bytes_ == 0 ? std::nullopt : std::optional(limit_bytes_ - held_bytes());
}

Tick Policy::apply(FunctionId id, const Input& input, int64_t now_ns) {
  ++process_.tick;
  process_.input_at_ns = now_ns;
  std::visit(Overloaded{
                 [&](const input::Started& started) {
                   process_.started = started;
                   process_.budget = {started.has_spare_core, now_ns};
                 },
                 [&](const input::Configured& configured) { configure(configured, now_ns); },
                 [&](const input::Introduced& introduced) { introduce(id, introduced); },
                 [&](const input::Commanded& commanded) {
                   for (const auto& [each, function] : functions_) function->cache_.obey(commanded.command);
                 },
                 [&](const input::Retired&) {
                   functions_.erase(id);
                   process_.budget.drop_claim(id);
                 },
                 [&](const auto& own) {
                   if (FunctionPolicy* policy = function(id)) policy->take(own);
                   if constexpr (requires { own.entry; }) enforce_limit_bytes(id, own.entry);
                 },
             },
             input);
  return process_.tick;
}

void Policy::introduce(FunctionId id, const input::Introduced& introduced) {
  std::unique_ptr<FunctionPolicy>& policy = functions_[id];
  if (!policy) {
    policy = std::make_unique<FunctionPolicy>(id, process_, introduced);
    return;
  }
  const auto for_each_entry = [&](const auto& visit) {
    for (const auto& entry : policy->cache().entries()) visit(*entry);
    for (const auto& entry : policy->cache().refusals()) visit(*entry);
  };
  std::map<EntryId, std::shared_ptr<void>> attachments;
  for_each_entry([&](const CacheEntry& entry) { attachments[entry.id] = entry.attachment; });
  // In place, because calls in progress refer to it.
  std::destroy_at(policy.get());
  std::construct_at(policy.get(), id, process_, introduced);
  for_each_entry([&](CacheEntry& entry) { entry.attachment = attachments[entry.id]; });
}

void Policy::configure(const input::Configured& configured, int64_t now_ns) {
  process_.changes = configured.changes;
  bool has_changed = false;
  for (const auto& [id, function] : functions_) has_changed = function->resolve_settings() || has_changed;
  if (has_changed) process_.budget.refill(now_ns);
  limit_bytes_ = resolve_settings(process_.changes, "", "").limit_bytes;
  enforce_limit_bytes(0, 0);
}

void Policy::enforce_limit_bytes(FunctionId function_of_spared, EntryId spared) {
  while (limit_bytes_ != 0 && held_bytes() > limit_bytes_) {
    // Uses age only while a function is called, so between functions the longest unused goes first.
    const auto worth = [&](const CacheEntry& entry) {
      return std::tuple(entry.bytes <= limit_bytes_, entry.is_pinned, !entry.is_covered, entry.last_used);
    };
    EntryCache* owner = nullptr;
    CacheEntry* victim = nullptr;
    for (const auto& [id, function] : functions_) {
      CacheEntry* own = function->cache().next_victim(spared, true);
      if (own == nullptr || (victim != nullptr && worth(*own) >= worth(*victim))) continue;
      owner = &function->cache_;
      victim = own;
    }
    FunctionPolicy* newest = function(function_of_spared);
    CacheEntry* added = newest == nullptr ? nullptr : newest->cache().find(spared);
    if (added != nullptr && (victim == nullptr || (victim->is_pinned && !added->is_pinned))) {
      newest->cache_.evict_and_refuse(*added, "limit_bytes", Why::no_room_beside_pins);
    } else if (victim != nullptr) {
      owner->evict(*victim, "limit_bytes", owner->reason_to_choose(*victim, EvictionRule::least_recent));
    } else {
      return;
    }
  }
}

}  // namespace jitscope
