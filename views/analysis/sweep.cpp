#include "views/analysis/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "engine/core/cancellation.h"
#include "engine/replay/what_if.h"

namespace jitscope::views {
namespace {

/// The least limit under which nothing that was built would have been evicted.
int64_t enough_for(const Assignment& limit, const storage::History& history) {
  const bool is_bytes = limit.name == "limit_bytes";
  std::map<FunctionId, std::map<uint64_t, int64_t>> sizes;
  for (const storage::EntryLife& entry : history.entries) {
    const FunctionStats& stats = history.function(entry.function)->stats;
    if (!scope_covers(limit.function, stats.module, stats.name)) continue;
    int64_t& size = sizes[entry.function][entry.reach];
    const int64_t own =
        entry.size_at(storage::never_ns, is_bytes ? &storage::Build::bytes : &storage::Build::nodes);
    size = limit.name == "limit_count" ? 1 : std::max(size, own);
  }
  int64_t enough = 0;
  for (const auto& [function, by_reach] : sizes) {
    int64_t sum = 0;
    for (const auto& [reach, size] : by_reach) sum += size;
    enough = is_bytes ? enough + sum : std::max(enough, sum);
  }
  return std::max<int64_t>(enough, 1);
}

std::set<double> numbers_for(const Assignment& present, const storage::History& history, size_t most) {
  std::vector<double> by_interest;
  if (present.name == "adj_coef") by_interest = {0, -0.5, 1, 9, 3, 0.3, -0.9, 0.5, 2, 5, -0.2, 30};
  if (present.name == "sample_count") by_interest = {1, 2, 3, 10, 20, 50, 7, 100};
  if (present.name == "dynamic_after") by_interest = {0, 1, 2, 3, 5, 8, 16, 32};
  if (present.name == "min_instructions") by_interest = {0, 10, 20, 50, 100, 200, 30, 500};
  if (by_interest.empty()) {
    const auto enough = static_cast<double>(enough_for(present, history));
    for (const double share : {1.0, 0.5, 1.5, 0.25, 0.85, 0.1, 0.75, 0.92, 0.6, 1.2, 0.4, 2.0}) {
      by_interest.push_back(std::ceil(enough * share));
    }
    by_interest.insert(by_interest.end(), {1, 2, 3, 4});
  }
  // Unlike stod, from_chars ignores the locale, which Qt takes from the environment.
  double now = 0;
  std::from_chars(present.value.data(), present.value.data() + present.value.size(), now);
  std::set<double> numbers{now};
  for (const double number : by_interest) {
    if (numbers.size() < most) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

bool can_sweep(std::string_view setting) {
  return setting != "device" && setting != "threads" && setting != "frozen" && setting != "precision" &&
         setting != "math" && setting != "backend_policy";
}

std::vector<std::string_view> settings_that_matter(const storage::History& recorded) {
  // The time of the builds that each caused, or of the calls that it decided.
  std::map<std::string_view, double> weights_ns;
  for (const storage::EntryLife& entry : recorded.entries) {
    double built_ns = 0;
    for (const storage::Build& build : entry.builds) built_ns += static_cast<double>(build.duration_ns);
    for (const std::string_view limit : {"limit_count", "limit_size", "limit_bytes"}) {
      if (entry.eviction && entry.eviction->cause == limit && entry.rebuilt_as != 0) {
        weights_ns[limit] += built_ns;
      }
    }
    const auto& differences = entry.miss.differences;
    if (entry.rebuilds == 0 && !differences.empty() &&
        differences[0].kind == Missed::Difference::Kind::constant) {
      weights_ns["dynamic_after"] += built_ns;
    }
    const auto is_close = [](const auto& verdict) {
      const Decided& decided = verdict.second;
      return decided.graph_ns < 2 * decided.eager_ns && decided.eager_ns < 2 * decided.graph_ns;
    };
    const storage::FunctionHistory* function = recorded.function(entry.function);
    if (function != nullptr && std::ranges::any_of(entry.verdicts, is_close)) {
      weights_ns["adj_coef"] +=
          function->stats.self_seconds * 1e9 / 10 / static_cast<double>(function->entries.size());
    }
  }
  std::vector<std::string_view> settings;
  for (const auto& [name, weight_ns] : weights_ns) {
    if (weight_ns > static_cast<double>(recorded.info.duration_ns) / 100) settings.push_back(name);
  }
  std::ranges::stable_sort(settings, std::greater(), [&](std::string_view name) { return weights_ns[name]; });
  return settings;
}

SweepAxis axis_for(const Assignment& present, const storage::History& recorded, size_t most_values) {
  SweepAxis axis;
  const auto add = [&](std::string_view value) {
    axis.push_back(Assignment::checked(present.name, value, present.function, present.device));
  };
  std::ranges::for_each(setting_named(present.name).choices, add);
  if (!axis.empty()) return axis;
  for (const double number : numbers_for(present, recorded, most_values)) add(fmt::format("{:.15g}", number));
  // For these, 0 is the far end: no limit, or never.
  if (axis[0].value == "0" && (present.name.starts_with("limit_") || present.name == "dynamic_after")) {
    std::ranges::rotate(axis, axis.begin() + 1);
  }
  return axis;
}

void assign(std::vector<Assignment>& settings, const std::vector<Assignment>& newer) {
  for (const Assignment& each : newer) {
    std::erase_if(settings, [&](const Assignment& old) { return old.has_place_of(each); });
    settings.push_back(each);
  }
}

void assign(replay::Variation& variation, const std::vector<Assignment>& newer) {
  assign(variation.settings, newer);
  if (!variation.profile) return;
  for (Profile::Function& function : variation.profile->functions) {
    std::erase_if(function.advice.settings, [&](const Assignment& own) {
      return std::ranges::any_of(
          newer, [&](const Assignment& each) { return each.function.empty() && each.name == own.name; });
    });
  }
}

std::vector<std::vector<double>> sweep(replay::Model& model, const replay::Variation& base,
                                       const SweepAxis& columns, const SweepAxis& rows,
                                       const std::function<void()>& progress) {
  std::vector<std::vector<double>> times_ns(std::max<size_t>(1, rows.size()));
  for (size_t row = 0; row < times_ns.size(); ++row) {
    for (const Assignment& column : columns) {
      check_for_stop(model.stop);
      replay::Variation variation = base;
      if (!rows.empty()) assign(variation, {rows[row]});
      assign(variation, {column});
      times_ns[row].push_back(static_cast<double>(replay::what_if(model, variation).self_ns));
      progress();
    }
  }
  return times_ns;
}

}  // namespace jitscope::views
