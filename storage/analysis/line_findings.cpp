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
  LineExaminer(const SampledTime::Code& code, const FunctionRow* function,
               std::vector<const FunctionRow*> loops, SampledTime& sampled, std::vector<Finding>& findings)
      : code_(code), function_(function), loops_(std::move(loops)), sampled_(sampled), findings_(findings) {}

  void examine() {
    std::map<std::pair<int, std::string>, Items> by_line_and_package;
    for (Item* item : sampled_.in(code_, &Item::is_in_a_library)) {
      by_line_and_package[{item->line->line, item->library->package}].push_back(item);
    }
    for (const auto& [place, items] : by_line_and_package) add_library(place.second, items);
    add_untried(sampled_.in(
        code_, [&](const Item& item) { return item.could_be_compiled() && row_of(item) == function_; }));
    for (const FunctionRow* loop : loops_) add_overhead(loop);
    if (function_ != nullptr) add_overhead(function_);
  }

 private:
  /// The innermost loop that has a row and holds its line, or else the function.
  [[nodiscard]] const FunctionRow* row_of(const Item& item) const {
    const FunctionRow* found = function_;
    for (const FunctionRow* loop : loops_) {
      const bool is_inner = found == function_ || loop->stats.line > found->stats.line;
      if (is_inner && loop->stats.covers(item.line->line)) found = loop;
    }
    return found;
  }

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
        !sampled_
             .in(code_,
                 [&](const Item& item) { return item.kind == TimeKind::graphs && row_of(item) == function_; })
             .empty();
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
      finding.text =
          "this array work is in no recorded function and no hot loop, so it was never tried as a graph";
      return;
    }
    const FunctionStats& stats = function_->stats;
    finding.text = fmt::format(
        "it was called {} and this is in no hot loop, so its array work was never timed as a graph",
        stats.calls == 1 ? "only once" : fmt::format("only {} times", stats.calls));
    if (stats.verdict == Verdict::eager) return;
    finding.remedy =
        "set mode=graph for this function, which compiles it at its first call, and compare the runs";
    finding.settings.push_back(stored_setting({"mode", "graph", stats.name}));
  }

  void add_overhead(const FunctionRow* row) {
    // Compiling is a price worth paying, and other findings say where it was not.
    const Items per_call = sampled_.in(code_, [&](const Item& item) {
      return item.leaf->role == StackFrame::Role::jitscope && !item.is_building() && row_of(item) == row;
    });
    Finding* finding = add("overhead", per_call);
    if (finding == nullptr) return;
    const FunctionStats& stats = row->stats;
    finding->function = row->id;
    finding->function_name = stats.name;
    finding->is_at_most = false;
    finding->text = fmt::format("this is jitscope's own work for its {} {}, mostly on {}", stats.calls,
                                stats.is_loop() ? "iterations" : "calls", commonest(per_call, &Item::leaf));
    if (stats.calls > 1000 && !stats.is_loop()) {
      finding->remedy = "call it less often, with more work in each call";
    }
  }

  const SampledTime::Code& code_;
  const FunctionRow* function_;
  std::vector<const FunctionRow*> loops_;
  SampledTime& sampled_;
  std::vector<Finding>& findings_;
};

}  // namespace

void find_hot_code(const std::vector<FunctionRow>& functions, SampledTime& sampled,
                   std::vector<Finding>& findings) {
  std::map<SampledTime::Code, const FunctionRow*> recorded;
  std::map<SampledTime::Code, std::vector<const FunctionRow*>> loops;
  for (const FunctionRow& function : functions) {
    if (function.stats.is_loop()) {
      loops[sampled.code_of(function.stats)].push_back(&function);
    } else {
      recorded.try_emplace(sampled.code_of(function.stats), &function);
    }
  }
  for (const auto& [code, items] : sampled.by_code()) {
    LineExaminer(code, recorded[code], loops[code], sampled, findings).examine();
  }
}

}  // namespace jitscope::storage
