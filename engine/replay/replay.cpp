#include "engine/replay/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/policy/policy.h"
#include "engine/policy/profile_use.h"
#include "engine/replay/reproduction.h"
#include "engine/replay/what_if.h"

namespace jitscope::replay {
namespace {

/// As they stood at the end, with the notice that a profile gives it.
std::pair<Settings, std::string> last_settings(const Recording& recording, const Variation& variation,
                                               FunctionId function) {
  input::Configured configured;
  input::Introduced introduced;
  for (const Journaled& journaled : recording.journal) {
    if (std::holds_alternative<input::Configured>(journaled.input)) {
      configured = std::get<input::Configured>(variation.vary(journaled.input, nullptr, recording));
    } else if (journaled.function == function && std::holds_alternative<input::Introduced>(journaled.input)) {
      introduced = std::get<input::Introduced>(variation.vary(journaled.input, nullptr, recording));
    }
  }
  return {resolve_settings(configured.changes, introduced.info.module, introduced.info.name,
                           introduced.own_settings, introduced.advice.settings),
          introduced.advice.notice};
}

void note_what_was_not_measured(const Recording& recording, const Variation& variation,
                                Outcome::Function& function) {
  const Settings recorded = last_settings(recording, {}, function.id).first;
  const auto [varied, notice] = last_settings(recording, variation, function.id);
  const FunctionStats& stats = function.stats;
  if (varied.threads != recorded.threads && stats.graph_calls > 0) {
    function.unknowns.push_back(
        fmt::format("its graphs were timed with threads={}, not {}", recorded.threads, varied.threads));
  }
  for (const char* name : {"precision", "math", "backend_policy"}) {
    const SettingInfo& setting = setting_named(name);
    if (setting.format(varied) == setting.format(recorded)) continue;
    function.unknowns.push_back(fmt::format("it was timed with {}={}, not {}", name, setting.format(recorded),
                                            setting.format(varied)));
  }
  const bool goes_by_size = varied.limit_size != 0 || varied.eviction == EvictionRule::cheapest ||
                            varied.limit_bytes != recorded.limit_bytes;
  if (goes_by_size && stats.evictions > 0 && function.estimated_entries > 0) {
    function.unknowns.emplace_back("its evictions depend on the sizes of entries that were never built");
  }
  const auto inlines_it = [&](const Recording::FunctionSchema& each) {
    return each.schema.pattern && std::ranges::count(each.schema.pattern->inlined, function.id) > 0 &&
           last_settings(recording, variation, each.function).first.mode != Mode::eager;
  };
  if (recorded.mode != Mode::eager && varied.mode == Mode::eager &&
      std::ranges::any_of(recording.schemas, inlines_it)) {
    function.unknowns.emplace_back(
        "it would no longer be inlined, and its callers' graphs were not timed with a callback to it");
  }
  if (!notice.empty()) function.unknowns.push_back("it is measured anew: " + notice);
  for (const Assignment& asked : variation.settings) {
    const std::string value = setting_named(asked.name).format(varied);
    const auto explains_it = [&](const Assignment& other) {
      return other.name == asked.name && other.value == value;
    };
    if (scope_covers(asked.function, stats.module, stats.name) && asked.device.empty() &&
        std::ranges::none_of(variation.settings, explains_it)) {
      function.unknowns.push_back(fmt::format("it keeps its own {}={}; add --function {} to override that",
                                              asked.name, value, stats.name));
    }
  }
}

std::vector<std::string> notices_of(const Profile& profile, const Recording& recording) {
  ProfileUse use;
  std::map<FunctionId, const FunctionInfo*> functions;
  for (const Journaled& journaled : recording.journal) {
    if (const auto* introduced = std::get_if<input::Introduced>(&journaled.input)) {
      use.note_called(*(functions[journaled.function] = &introduced->info));
    } else if (functions.contains(journaled.function)) {
      use.note_capture(*functions[journaled.function], journaled.input);
    }
  }
  for (const auto& [function, schema] : recording.schemas) {
    if (schema.pattern && functions.contains(function)) {
      use.note_capture(*functions[function], input::Captured{.pattern = schema.pattern});
    }
  }
  return use.notices(profile);
}

Outcome with_caveats(Outcome outcome, const Recording& recording, const Variation& variation) {
  outcome.unknowns = gaps_in(recording);
  if (variation.profile) {
    std::ranges::move(notices_of(*variation.profile, recording), std::back_inserter(outcome.unknowns));
  }
  for (Outcome::Function& function : outcome.functions) {
    if (variation.profile || !variation.settings.empty()) {
      note_what_was_not_measured(recording, variation, function);
    }
  }
  std::ranges::stable_sort(outcome.functions, std::greater(),
                           [](const Outcome::Function& function) { return function.stats.self_seconds; });
  return outcome;
}

}  // namespace

std::vector<std::string> gaps_in(const Recording& recording) {
  std::vector<std::string> gaps;
  if (recording.dropped > 0) {
    gaps.push_back(fmt::format(
        "{} events were dropped from the recording, so counts may be too low and later decisions may differ",
        recording.dropped));
  }
  if (recording.folded_calls > 0) {
    gaps.push_back(
        fmt::format("the first {} calls were folded to cap its size, so this covers only the other {}",
                    recording.folded_calls, recording.calls.size()));
  }
  if (recording.hides_numbers) {
    gaps.emplace_back(
        "it was recorded with --no-source, so trip counts are known only to within a factor of two, and "
        "advice that rests on a string or a key will not fit a later run");
  }
  if (recording.has_mixed_hardware) {
    gaps.emplace_back("its processes ran on different hardware, and their times are mixed");
  }
  if (!recording.is_complete) {
    gaps.emplace_back("the recording is not complete, so calls that had not returned are missing");
  }
  uint64_t counted = 0;
  for (const auto& [id, stats] : recording.functions) counted += stats.calls;
  uint64_t held = 0;
  for (const auto& call : recording.calls) held += call.iterations;
  // A loop's graph counts the calls that it inlines, and keeps no record of them.
  uint64_t may_be_inlined = 0;
  const auto has_run_graphs = [](const auto& each) {
    return each.second.is_loop() && each.second.graph_calls > 0;
  };
  for (const auto& [id, stats] : recording.functions) {
    may_be_inlined += stats.is_loop() ? 0 : stats.graph_calls;
  }
  if (std::ranges::none_of(recording.functions, has_run_graphs)) may_be_inlined = 0;
  if (gaps.empty() && (counted < held || counted - held > may_be_inlined)) {
    gaps.push_back(fmt::format("the session is inconsistent: its functions count {} calls, and it holds {}",
                               counted, held));
  }
  if (recording.policy_version != Policy::version) {
    gaps.emplace_back(
        "it was recorded by a jitscope that decides differently; this is what the present one would do");
  }
  return gaps;
}

Outcome predict(Model& model, const Variation& variation, Witness* witness) {
  return with_caveats(what_if(model, variation, witness), model.recording, variation);
}

Outcome replay(const Recording& recording, const Variation& variation) {
  if (!variation.matters_to(recording) && recording.policy_version == Policy::version &&
      recording.folded_calls == 0) {
    return with_caveats(reproduce(recording), recording, variation);
  }
  Model model(recording);
  return predict(model, variation, nullptr);
}

}  // namespace jitscope::replay
