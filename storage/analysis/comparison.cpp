#include "storage/analysis/comparison.h"

#include <map>

namespace jitscope::storage {
namespace {

void add_up(std::optional<FunctionStats>& sum, const FunctionStats& stats) {
  if (!sum) {
    sum = stats;
    return;
  }
  FunctionStats& total = *sum;
  for (const auto count :
       {&FunctionStats::calls, &FunctionStats::graph_calls, &FunctionStats::eager_calls, &FunctionStats::hits,
        &FunctionStats::misses, &FunctionStats::compiles, &FunctionStats::evictions}) {
    total.*count += stats.*count;
  }
  for (const auto time :
       {&FunctionStats::total_seconds, &FunctionStats::self_seconds, &FunctionStats::compile_seconds}) {
    total.*time += stats.*time;
  }
}

}  // namespace

std::vector<FunctionPair> pair_functions(const std::array<std::vector<FunctionRow>, 2>& functions) {
  std::vector<FunctionPair> pairs;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const size_t side : {0, 1}) {
    for (const auto& [id, stats] : functions[side]) {
      const auto [place, is_new] = places.emplace(std::pair(stats.module, stats.name), places.size());
      if (is_new) pairs.emplace_back();
      add_up(pairs[place->second].stats[side], stats);
      pairs[place->second].ids[side].push_back(id);
    }
  }
  return pairs;
}

std::string doubt_about(const SessionInfo& info, bool has_functions) {
  if (!info.complete) return "it is " + info.state();
  if (!info.outcome.empty()) return "the program " + info.outcome;
  if (info.dropped > 0) return "events were dropped";
  return has_functions ? "" : "it has no calls";
}

}  // namespace jitscope::storage
