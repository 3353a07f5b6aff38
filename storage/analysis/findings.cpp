#include "storage/analysis/findings.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "engine/reasons/why.h"
#include "storage/analysis/function_findings.h"
#include "storage/analysis/line_findings.h"
#include "storage/read/function_labels.h"

namespace jitscope::storage {

std::vector<Finding> find_losses(SessionReader& session, const Samples& samples) {
  // A smaller share of the run is not worth a reader's attention.
  constexpr double least_share = 0.005;
  SampledTime sampled(samples);
  std::vector<FunctionRow> functions = session.functions();
  // Callees first, so that a caller is not blamed for their losses.
  std::ranges::stable_sort(functions, {},
                           [](const FunctionRow& function) { return function.stats.total_seconds; });
  double seconds = 0;
  for (const FunctionRow& function : functions) seconds += function.stats.self_seconds;
  const double least_ns = least_share * 1e9 * seconds;
  const auto are_worth_a_look = std::views::filter(
      [&](const FunctionRow& function) { return function.stats.total_seconds * 1e9 > least_ns; });

  std::vector<Finding> findings;
  for (const FunctionRow& function : functions | are_worth_a_look) {
    find_costly_choices(session, function, sampled, findings);
  }
  for (const FunctionRow& function : functions | are_worth_a_look) {
    find_work_left_to_python(session, function, sampled, findings);
  }
  find_hot_code(functions, sampled, findings);
  std::erase_if(findings,
                [&](const Finding& finding) { return static_cast<double>(finding.lost_ns) <= least_ns; });

  std::map<FunctionId, std::string> labels = labels_by_id(session);
  for (Finding& finding : findings) {
    if (finding.kind == "not tried" && session.info().is_free_threaded()) {
      const Reason reason(Why::free_threaded);
      finding.text = "this array work was never tried as a graph: " + reason.text();
      finding.remedy = reason.remedy();
    }
    if (finding.function != 0) finding.function_name = labels[finding.function];
    for (Assignment& remedy : finding.settings) {
      if (!remedy.function.empty()) remedy.function = finding.function_name;
    }
  }
  std::ranges::stable_sort(findings, {}, [&](const Finding& finding) {
    return std::tuple(sampled.empty() && finding.is_at_most, -finding.lost_ns);
  });
  return findings;
}

}  // namespace jitscope::storage
