#include "views/pages/source_margins.h"

#include <algorithm>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"

namespace jitscope::views {

std::pair<QString, std::optional<Meaning>> kindOf(const LineNote& note) {
  switch (note.kind) {
    case LineNote::Kind::function: return {CodeView::tr("call"), {}};
    case LineNote::Kind::kernel: return {CodeView::tr("kernel"), Meaning::graph};
    case LineNote::Kind::callback: return {CodeView::tr("callback"), Meaning::eager};
    case LineNote::Kind::graph_break: return {CodeView::tr("graph break"), Meaning::eager};
    case LineNote::Kind::fallback: return {CodeView::tr("not compiled"), Meaning::eager};
    case LineNote::Kind::miss: break;
  }
  return {CodeView::tr("miss"), Meaning::miss};
}

SourceMargins marginsOf(const SourceTimes& times, const std::vector<LineNote>& notes,
                        const FunctionStats* perCall) {
  int64_t hottestNs = 1;
  bool hasGraphs = false;
  for (const auto& [line, time] : times.lines) {
    hottestNs = std::max(hottestNs, time.own.heat_ns());
    hasGraphs = hasGraphs || time.graph_ns() > 0;
  }
  SourceMargins margins;
  if (!times.lines.empty()) {
    margins.titles = hasGraphs ? QStringList{CodeView::tr("Eager"), CodeView::tr("Graph")}
                               : QStringList{CodeView::tr("Time")};
    if (perCall == nullptr) margins.titles << CodeView::tr("+calls");
  }
  const auto each = [&](int64_t totalNs, int64_t FunctionStats::* calls) {
    const int64_t count = perCall == nullptr ? 1 : perCall->*calls;
    return totalNs <= 0 || count <= 0
               ? QString()
               : durationText(static_cast<double>(totalNs) / static_cast<double>(count));
  };
  for (const auto& [line, time] : times.lines) {
    CodeView::Margin& margin = margins.lines[line];
    margin.texts << each(time.eager_ns(), &FunctionStats::eager_calls);
    if (hasGraphs) margin.texts << each(time.graph_ns(), &FunctionStats::graph_calls);
    const bool addsCalls = time.inclusive_ns > time.eager_ns() + time.graph_ns();
    if (perCall == nullptr && addsCalls) margin.texts << durationText(time.inclusive_ns);
    for (const TimeKind kind : storage::all_time_kinds) {
      const int64_t ns = time.own.times[kind] - (kind == TimeKind::waiting ? time.own.idle_ns : 0);
      if (ns > 0) {
        margin.bars.emplace_back(meaningOf(kind), static_cast<double>(ns) / static_cast<double>(hottestNs));
      }
    }
    margin.tip = lineTip(time.own);
  }
  for (const LineNote& note : notes) {
    if (note.file != times.file) continue;
    const auto [kind, mark] = kindOf(note);
    CodeView::Margin& margin = margins.lines[note.line];
    const QString time = note.time_ns ? CodeView::tr(", %1 each time").arg(durationText(note.time_ns)) : "";
    margin.tip = (margin.tip + QString("\n%1%2: %3").arg(kind, time, textOf(note.text))).trimmed();
    if (mark != Meaning::graph && mark) margin.mark = mark;
  }
  return margins;
}

}  // namespace jitscope::views
