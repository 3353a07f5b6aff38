#include "views/widgets/function_details.h"

#include <QFileInfo>
#include <QScrollBar>

#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

QString escaped(const std::string& text) { return QString::fromStdString(text).toHtmlEscaped(); }

QString paragraph(const QString& html) { return "<p>" + html + "</p>"; }

QString coloured(Side side, const QString& html) {
  return QString("<span style='color:%1'>%2</span>").arg(sideColour(side).name(), html);
}

QString describeVerdict(const Decided& verdict) {
  const QString graph = FunctionDetails::tr("graph %1").arg(nanosecondsText(verdict.graph_ns));
  const QString eager = FunctionDetails::tr("eager %1").arg(nanosecondsText(verdict.eager_ns));
  return coloured(Side::graph, graph) + ", " + coloured(Side::eager, eager) +
         (verdict.eager_contains_compiled ? FunctionDetails::tr(" (with compiled callees)") : QString());
}

QString describeEntry(const storage::EntryRow& entry) {
  QString state = entry.compile_ns ? FunctionDetails::tr("no verdict") : FunctionDetails::tr("not compiled");
  if (entry.verdict) {
    state = entry.verdict->side == Side::graph ? FunctionDetails::tr("graph serves")
                                               : FunctionDetails::tr("eager serves");
  }
  if (entry.evicted_by) state = FunctionDetails::tr("evicted by %1").arg(escaped(*entry.evicted_by));
  QStringList lines{FunctionDetails::tr("<b>Entry %1: %2</b>").arg(entry.id).arg(state),
                    "<small>" + escaped(entry.signature) + "</small>"};
  if (entry.verdict) lines << describeVerdict(*entry.verdict);
  lines << FunctionDetails::tr("hits: %1").arg(countText(entry.hits));
  if (entry.compile_ns) {
    lines.back() += FunctionDetails::tr(", compiled in %1").arg(nanosecondsText(*entry.compile_ns));
  }
  return paragraph(lines.join("<br>"));
}

QString describeFunction(const FunctionStats& stats, const SessionSnapshot& snapshot) {
  QString html = "<h3>" + escaped(stats.name) + "</h3>";
  QStringList facts{QString("%1:%2")
                        .arg(QFileInfo(QString::fromStdString(stats.file)).fileName().toHtmlEscaped())
                        .arg(stats.line)};
  QStringList callers;
  for (const std::string& caller : snapshot.callers) callers << escaped(caller);
  if (!callers.isEmpty()) facts[0] += FunctionDetails::tr(", called by %1").arg(callers.join(", "));
  facts << FunctionDetails::tr("calls: %1 graph, %2 eager")
               .arg(countText(stats.graph_calls), countText(stats.eager_calls));
  facts << FunctionDetails::tr("hits: %1, misses: %2").arg(countText(stats.hits), countText(stats.misses));
  html += paragraph(facts.join("<br>"));
  if (!stats.reason.empty()) html += paragraph("<i>" + escaped(stats.reason) + "</i>");

  QStringList misses;
  for (const std::string& reason : snapshot.missReasons) misses << "<small>" + escaped(reason) + "</small>";
  if (!misses.isEmpty()) {
    html += paragraph(FunctionDetails::tr("<b>Latest misses</b><br>") + misses.join("<br>"));
  }
  for (const storage::EntryRow& entry : snapshot.entries) html += describeEntry(entry);
  return html;
}

}  // namespace

FunctionDetails::FunctionDetails(QWidget* parent) : QTextBrowser(parent) {
  setAccessibleName(tr("Details of the selected function"));
  setPlaceholderText(tr("Select a function to see its entries and verdicts."));
  document()->setDocumentMargin(8);
}

void FunctionDetails::present(const SessionSnapshot& snapshot) {
  const FunctionStats* stats = snapshot.selectedStats();
  const QString html = stats == nullptr ? QString() : describeFunction(*stats, snapshot);
  if (html == shownHtml_) return;
  const int scrolledTo = verticalScrollBar()->value();
  setHtml(shownHtml_ = html);
  verticalScrollBar()->setValue(scrolledTo);
}

}  // namespace jitscope::views
