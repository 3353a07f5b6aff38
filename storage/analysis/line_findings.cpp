#include "storage/analysis/line_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "storage/format/stored_setting.h"

namespace jitscope::storage {
namespace {

using Item = SampledTime::Item;
using Items = SampledTime::Items;

/// These rest on samples alone, and are many, so a smaller share of the run is left to the list of lines.
constexpr double least_share = 0.02;
/// After more, a function that has run no graph has some other reason.
constexpr int64_t few_calls = 20;

double share_that(const Items& items, const SampledTime::Test& test) {
  double passed = 0;
  for (const Item* item : items) passed += test(*item) ? static_cast<double>(item->ns) : 0;
  return passed / std::max(1.0, static_cast<double>(SampledTime::sampled_ns(items)));
}

/// The name that has the most time.
std::string commonest(const Items& items, const StackFrame* Item::* frame) {
  std::map<std::string, int64_t> times;
  for (const Item* item : items) times[(item->*frame)->name] += item->ns;
  return std::ranges::max_element(times, {}, &std::pair<const std::string, int64_t>::second)->first;
}

class LineExaminer {
 public:
  /// `function` is null unless the code is a recorded function's.
  LineExaminer(const SampledTime::Code& code, const FunctionRow* function, SampledTime& sampled,
               std::vector<Finding>& findings)
      : code_(code), function_(function), sampled_(sampled), findings_(findings) {}

  void examine() {
    std::map<std::pair<int, std::string>, Items> by_line_and_package;
    for (Item* item : sampled_.in(code_, &Item::is_in_a_library)) {
      by_line_and_package[{item->line->line, item->library->package}].push_back(item);
    }
    for (const auto& [place, items] : by_line_and_package) add_library(place.second, items);
    add_untried(sampled_.in(code_, &Item::could_be_compiled));
    add_overhead(
        sampled_.in(code_, [](const Item& item) { return item.leaf->role == StackFrame::Role::jitscope; }));
  }

 private:
  /// Null if it is too small to list.
  Finding* add(const char* kind, const Items& items) {
    if (static_cast<double>(SampledTime::unclaimed_ns(items)) <=
        least_share * static_cast<double>(sampled_.total_ns())) {
      return nullptr;
    }
    const StackFrame& line = *SampledTime::hottest_line(items).first;
    return &findings_.emplace_back(Finding{.function = function_ == nullptr ? 0 : function_->id,
                                           .function_name = code_.second == 0 ? "the top level" : line.name,
                                           .kind = kind,
                                           .file = line.file,
                                           .line = line.line,
                                           .lost_ns = SampledTime::claim(items),
                                           .is_at_most = true});
  }

  void add_library(const std::string& package, const Items& items) {
    Finding* finding = add("library", items);
    if (finding == nullptr) return;
    const bool waits =
        share_that(items, [](const Item& item) { return item.kind == TimeKind::waiting; }) > 0.5;
    finding->text = fmt::format("this time {} {}, mostly in {}", waits ? "is spent waiting in" : "goes to",
                                package.empty() ? "generated code" : "the library " + package,
                                commonest(items, &Item::library));
    const auto is_array_arithmetic = [](const Item& item) {
      return item.kind == TimeKind::native && item.leaf->name.starts_with("a ") && item.leaf->name != "a @ b";
    };
    if (!package.empty() && share_that(items, is_array_arithmetic) > 0.4) {
      finding->remedy =
          fmt::format("much of it is arithmetic on arrays, so record with --include {}", package);
    }
  }

  void add_untried(const Items& items) {
    const bool ran_as_a_graph =
        !sampled_.in(code_, [](const Item& item) { return item.kind == TimeKind::graphs; }).empty();
    const bool lacked_calls =
        function_ == nullptr || (function_->stats.graph_calls == 0 && function_->stats.calls <= few_calls);
    if (ran_as_a_graph || !lacked_calls) return;
    std::map<int, Items> by_line;
    for (Item* item : items) by_line[item->line->line].push_back(item);
    Items on_arrays;
    Items plain;
    for (const auto& [line, own] : by_line) {
      if (share_that(own, &Item::is_array_work) > 0.1) {
        on_arrays.insert(on_arrays.end(), own.begin(), own.end());
      } else if (share_that(own, [](const Item& item) { return item.kind == TimeKind::python; }) > 0.5) {
        plain.insert(plain.end(), own.begin(), own.end());
      }
    }
    if (Finding* finding = add("python", plain)) {
      finding->text = "this is plain Python, with next to no work on arrays";
    }
    if (Finding* finding = add("not tried", on_arrays)) explain_untried(*finding);
  }

  void explain_untried(Finding& finding) const {
    if (function_ == nullptr) {
      finding.text = code_.second == 0
                         ? "this array work is at the top level of a file, which is not compiled"
                         : "it is no recorded function, so its array work was never tried as a graph";
      finding.remedy =
          "if this is a loop, move all of it into a function under `@jitscope.jit(mode=\"graph\")`";
      return;
    }
    const FunctionStats& stats = function_->stats;
    finding.text = fmt::format("it was called {}, so its array work was never timed as a graph",
                               stats.calls == 1 ? "only once" : fmt::format("only {} times", stats.calls));
    if (stats.verdict != Verdict::undecided) return;
    finding.remedy =
        "set mode=graph for this function, which compiles it at its first call, and compare the runs";
    finding.settings.push_back(stored_setting({"mode", "graph", stats.name}));
  }

  void add_overhead(const Items& items) {
    // Compiling is a price worth paying, and other findings say where it was not.
    Items per_call = items;
    std::erase_if(per_call, [](const Item* item) { return item->is_building(); });
    Finding* finding = function_ == nullptr ? nullptr : add("overhead", per_call);
    if (finding == nullptr) return;
    finding->is_at_most = false;
    finding->text = fmt::format("jitscope itself spent this on its {} calls, mostly on {}",
                                function_->stats.calls, commonest(per_call, &Item::leaf));
    if (function_->stats.calls > 1000) finding->remedy = "call it less often, with more work in each call";
  }

  const SampledTime::Code& code_;
  const FunctionRow* function_;
  SampledTime& sampled_;
  std::vector<Finding>& findings_;
};

}  // namespace

void find_hot_code(const std::vector<FunctionRow>& functions, SampledTime& sampled,
                   std::vector<Finding>& findings) {
  std::map<SampledTime::Code, const FunctionRow*> recorded;
  for (const FunctionRow& function : functions) {
    recorded.try_emplace({function.stats.file, function.stats.line}, &function);
  }
  for (const auto& [code, items] : sampled.by_code()) {
    LineExaminer(code, recorded[code], sampled, findings).examine();
  }
}

}  // namespace jitscope::storage
