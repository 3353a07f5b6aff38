#include "app/cli/tune_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/cli/json_output.h"
#include "app/cli/text_table.h"
#include "engine/core/clock.h"
#include "engine/policy/settings_store.h"
#include "engine/replay/tuner.h"
#include "engine/replay/what_if.h"
#include "storage/analysis/review.h"
#include "storage/export/output_file.h"
#include "storage/export/run_command.h"
#include "storage/profile/profile_file.h"
#include "storage/read/function_labels.h"
#include "storage/read/recording_reader.h"

namespace jitscope::cli {
namespace {

/// A model's sizes run to dozens, and the profile has them all.
std::string shortest_of(std::vector<std::string> names) {
  constexpr size_t most_named = 3;
  const size_t left_out = names.size() - std::min(names.size(), most_named);
  if (left_out > 0) std::ranges::stable_sort(names, {}, &std::string::size);
  names.resize(names.size() - left_out);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     left_out == 0 ? "" : fmt::format(" and {} more", left_out));
}

/// Notes read "function: text", and many functions may have the same text.
std::vector<std::string> grouped(const std::vector<std::string>& notes) {
  std::vector<std::string> lines;
  for (const std::string& note : notes) {
    const size_t colon = std::min(note.find(": "), note.size());
    const std::string text = note.substr(colon);
    const auto alike =
        std::ranges::find_if(lines, [&](const std::string& line) { return line.ends_with(text); });
    if (text.empty() || alike == lines.end()) {
      lines.push_back(note);
    } else {
      alike->insert(alike->size() - text.size(), ", " + note.substr(0, colon));
    }
  }
  return lines;
}

std::string summary_of(const Advice& advice) {
  std::vector<std::string> parts;
  parts.reserve(advice.settings.size() + 2);
  for (const Assignment& each : advice.settings) parts.push_back(each.name + "=" + each.value);
  if (!advice.widen.empty()) parts.push_back("widen " + shortest_of(advice.widen));
  if (!advice.verdicts.empty()) {
    const auto graphs = std::ranges::count(advice.verdicts, Side::graph, &KeptVerdict::side);
    parts.push_back(fmt::format("graph in {} of {} verdicts", graphs, advice.verdicts.size()));
  }
  return parts.empty() ? "-" : fmt::format("{}", fmt::join(parts, "; "));
}

std::string with_gain(int64_t time_ns, int64_t recorded_ns) {
  const double gain =
      recorded_ns <= 0 ? 0 : 100 - 100 * static_cast<double>(time_ns) / static_cast<double>(recorded_ns);
  return fmt::format("{} ({:.0f}% {})", format_duration(to_seconds(time_ns)), std::abs(gain),
                     gain < 0 ? "more" : "less");
}

std::string as_text(const replay::Recording& recording, const replay::Tuning& tuning,
                    const storage::FunctionLabels& labels, const std::string& advice) {
  std::vector<Row> rows{{"function", "recorded", "predicted", "profile"}};
  for (const replay::Outcome::Function& function : tuning.predicted.functions) {
    const FunctionStats& stats = function.stats;
    const auto own = std::ranges::find_if(tuning.profile.functions, [&](const Profile::Function& each) {
      return scope_covers(each.name, stats.module, stats.name);
    });
    rows.push_back({labels.of(stats), format_duration(recording.functions.at(function.id).self_seconds),
                    format_duration(stats.self_seconds),
                    own == tuning.profile.functions.end() ? "-" : summary_of(own->advice)});
  }
  return fmt::format(
      "{}\n"
      "Recorded in these functions:  {}\n"
      "Predicted with the profile:   {}, holding at most {}\n"
      "Best that hindsight allows:   {}, with each call where it is fastest and compiling free\n"
      "With the profile, the whole run would {}.\n"
      "{}\n{}",
      aligned(rows), format_duration(to_seconds(tuning.recorded_ns)),
      with_gain(tuning.predicted.self_ns, tuning.recorded_ns), format_bytes(tuning.predicted.peak_bytes),
      with_gain(tuning.hindsight_ns, tuning.recorded_ns),
      storage::describe_gain(replay::gain_of(tuning.predicted, recording)),
      section("Notes", grouped(tuning.notes)), advice);
}

std::string next_steps(const TuneRequest& request, const storage::SessionInfo& info) {
  std::string text =
      fmt::format("Wrote {}. To check it by real runs, and to use it:\n  {}\n  {}\n", request.profile,
                  storage::command_with_profile("verify", request.profile, info),
                  storage::command_with_profile("run", request.profile, info));
  if (!request.reruns) {
    text +=
        "A replay cannot weigh threads or math=fast. `jitscope tune --rerun` runs the program to do that.\n";
  }
  return text;
}

std::string as_json(const replay::Recording& recording, const replay::Tuning& tuning,
                    const storage::FunctionLabels& labels) {
  Json devices = Json::object();
  for (const replay::Outcome::Function& function : tuning.predicted.functions) {
    devices[labels.of(function.stats)] = function.stats.device;
  }
  Json json{{"recorded_seconds", to_seconds(tuning.recorded_ns)},
            {"predicted_seconds", to_seconds(tuning.predicted.self_ns)},
            {"gain_seconds", to_seconds(replay::gain_of(tuning.predicted, recording).ns)},
            {"margin_seconds", to_seconds(tuning.predicted.margin_ns)},
            {"hindsight_seconds", to_seconds(tuning.hindsight_ns)},
            {"predicted_peak_bytes", tuning.predicted.peak_bytes},
            {"devices", devices},
            {"replays", tuning.replays},
            {"notes", tuning.notes}};
  return printed(json);
}

}  // namespace

std::string run_tune(const TuneRequest& request) {
  storage::SessionReader session(request.session);
  storage::OutputFile file(request.profile, request.force);
  const replay::Recording recording = storage::read_recording(session);
  const replay::Tuning tuning = replay::tune(
      recording, request.memory_budget, [](size_t done, size_t total, const std::string& function) {
        fmt::print(stderr, "tuning {} of {}: {}\n", done + 1, total, function);
      });
  file.write(storage::format_profile(tuning.profile));
  file.commit();
  const storage::FunctionLabels labels(session.functions());
  return request.as_json ? as_json(recording, tuning, labels)
                         : as_text(recording, tuning, labels, next_steps(request, session.info()));
}

}  // namespace jitscope::cli
