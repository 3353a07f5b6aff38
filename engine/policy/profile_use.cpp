#include "engine/policy/profile_use.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace jitscope {
namespace {

/// So that a server with ever new signatures does not grow.
constexpr size_t most_remembered = 512;
constexpr size_t most_named = 3;

std::string hint_for(std::string_view word, const std::vector<std::string_view>& choices) {
  const std::string_view nearest = choices.empty() ? "" : nearest_choice(word, choices);
  return nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest);
}

}  // namespace

void ProfileUse::note_capture(const FunctionInfo& function, const Input& input) {
  const auto* captured = std::get_if<input::Captured>(&input);
  const auto* grew = std::get_if<input::Grew>(&input);
  if (captured == nullptr && grew == nullptr) return;
  Captures& seen = called_[{function.module, function.name}];
  if (captured != nullptr && !captured->pattern->is_refusal && seen.kinds.size() < most_remembered) {
    seen.kinds.insert(captured->pattern->kind);
  }
  for (const Symbol& symbol : captured != nullptr ? captured->pattern->symbols : grew->symbols) {
    if (seen.symbols.size() < most_remembered) seen.symbols.insert(symbol.name);
  }
}

void ProfileUse::check_advice(const Profile::Function& advised, const Captures& seen,
                              std::vector<std::string>& notices) {
  if (seen.kinds.empty() || std::max(seen.kinds.size(), seen.symbols.size()) == most_remembered) return;
  const Advice& advice = advised.advice;
  std::vector<std::string_view> unwidened;
  for (const std::string& symbol : seen.symbols) {
    if (std::ranges::count(advice.widen, symbol) == 0) unwidened.push_back(symbol);
  }
  const auto is_seen = [&](const std::string& name) { return seen.symbols.contains(name); };
  for (const std::string& name : advice.widen) {
    const std::string hint = is_seen(name) ? "" : hint_for(name, unwidened);
    // A tuned profile also has the sizes of calls that this run need not make.
    if (is_seen(name) || (hint.empty() && !advised.code.empty())) continue;
    notices.push_back(fmt::format("the profile widens '{}', but {} had no size or number of that name{}",
                                  name, advised.name, hint));
    break;
  }
  const auto unmet = std::ranges::find_if(
      advice.verdicts, [&](const KeptVerdict& verdict) { return !seen.kinds.contains(verdict.kind); });
  const auto undecided = std::ranges::find_if(seen.kinds, [&](const std::string& kind) {
    // Another `math` or `precision` puts a word in front, and is no mistake.
    return std::ranges::none_of(advice.verdicts, [&](const KeptVerdict& each) {
      return kind == each.kind || kind.ends_with(", " + each.kind);
    });
  });
  if (unmet == advice.verdicts.end() || undecided == seen.kinds.end()) return;
  notices.push_back(fmt::format(
      "the profile has a verdict for the signature '{}', which no call of {} had; it has none for '{}'",
      unmet->kind, advised.name, *undecided));
}

std::string ProfileUse::describe_if_missing(const Profile& profile, const std::string& name) const {
  const std::string_view around = function_around(name);
  bool has_namesake = false;
  std::vector<std::string> unnamed;
  for (const auto& [key, seen] : called_) {
    const auto& [module, own] = key;
    const auto covers = [&](const Profile::Function& each) {
      return scope_covers(each.name, key.first, key.second);
    };
    if (std::ranges::any_of(profile.functions, covers)) continue;
    has_namesake = has_namesake || may_stand_for(name, own);
    unnamed.push_back(fmt::format("{}.{}", module, own));
  }
  const auto is_it = [&](const std::string& defined) { return may_stand_for(name, defined); };
  const auto is_around_it = [&](const std::string& defined) { return may_stand_for(around, defined); };
  const auto is_beside_it = [&](const std::string& defined) {
    return function_around(defined) != defined && may_stand_for(around, function_around(defined));
  };
  // A function's loops are known only once it has been seen to run.
  const bool may_exist =
      std::ranges::any_of(defined_, is_it) ||
      (std::ranges::any_of(defined_, is_around_it) && std::ranges::none_of(defined_, is_beside_it));
  if (may_exist && !has_namesake) return "";
  const std::string module = name.substr(0, around.rfind('.') + 1);
  for (const std::string& defined : defined_) {
    if (!is_it(defined)) unnamed.insert(unnamed.end(), {defined, module + defined});
  }
  return fmt::format("'{}'{}", name, hint_for(name, {unnamed.begin(), unnamed.end()}));
}

std::vector<std::string> ProfileUse::notices(const Profile& profile, std::string_view remedy) const {
  std::vector<std::string> notices;
  std::vector<std::string> missing;
  for (const Profile::Function& advised : profile.functions) {
    const auto called = std::ranges::find_if(called_, [&](const auto& each) {
      return scope_covers(advised.name, each.first.first, each.first.second);
    });
    if (called != called_.end()) {
      check_advice(advised, called->second, notices);
    } else if (std::string text = describe_if_missing(profile, advised.name); !text.empty()) {
      missing.push_back(std::move(text));
    }
  }
  if (missing.empty()) return notices;
  const size_t others = missing.size() - std::min(missing.size(), most_named);
  missing.resize(missing.size() - others);
  notices.insert(
      notices.begin(),
      fmt::format("the profile names {}{}, which jitscope did not find in the program{}",
                  fmt::join(missing, ", "), others == 0 ? "" : fmt::format(" and {} more", others), remedy));
  return notices;
}

}  // namespace jitscope
