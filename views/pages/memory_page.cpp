#include "views/pages/memory_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QSplitter>

#include "storage/analysis/memory_use.h"
#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/widgets/chart.h"
#include "views/widgets/labels.h"
#include "views/widgets/lanes.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

constexpr size_t mostMemoryRows = 200;

struct MemorySheets {
  QString peaks;
  Plot plot;
  std::vector<Row> holders;
  std::vector<Row> allocators;
};

/// Each pixel has the highest of its samples, so that no peak is lost.
Plot memoryPlot(const Scene& scene, int64_t process, const PixelGrid& grid) {
  Plot plot{
      .title = MemoryPage::tr("Memory over time"),
      .x = {.unit = Plot::Unit::moment, .range = {{scene.view.begin_ns, scene.view.end_ns}}},
      .y = {.unit = Plot::Unit::bytes},
      .series = {{MemoryPage::tr("Resident"), Meaning::neutral}, {MemoryPage::tr("Arrays"), Meaning::native}},
      .advice = MemoryPage::tr("Nothing was sampled in this range.")};
  int lastColumn = -1;
  const storage::Interval shown{scene.view.begin_ns, std::min(scene.view.end_ns, scene.when.end_ns)};
  storage::for_each_memory_sample(scene.recorded->samples, process, shown, [&](const MemorySample& sample) {
    const bool isNew =
        std::exchange(lastColumn, grid.columnOf(sample.end_ns)) != grid.columnOf(sample.end_ns);
    const std::array amounts{sample.resident_bytes, sample.array_bytes};
    for (size_t which = 0; which < amounts.size(); ++which) {
      Curve& points = plot.series[which].points;
      const auto bytes = static_cast<double>(amounts[which]);
      if (isNew) points.insert(points.end(), 2, {static_cast<double>(sample.start_ns + 1), bytes});
      points.back() = {static_cast<double>(sample.end_ns), std::max(points.back().y, bytes)};
      points[points.size() - 2].y = points.back().y;
    }
  });
  return plot;
}

std::vector<Row> memoryRows(const Scene& scene, SourceLines& source,
                            std::vector<storage::MemoryUse::Line> lines,
                            int64_t storage::MemoryUse::Line::* amount) {
  std::erase_if(lines, [&](const storage::MemoryUse::Line& line) { return line.*amount == 0; });
  std::ranges::stable_sort(lines, std::greater(), amount);
  lines.resize(std::min(lines.size(), mostMemoryRows));
  std::vector<Row> rows;
  for (const storage::MemoryUse::Line& line : lines) {
    const StackFrame& frame = line.frame;
    const QString code = source.at(frame.file, frame.line);
    rows.push_back({static_cast<qint64>(qHash(pathText(frame.file), frame.line) / 2),
                    {bytesCell(line.*amount),
                     {.text = frame.file.empty() ? QString() : placeText(frame.file, frame.line),
                      .tip = pathText(frame.file)},
                     {code.isEmpty() ? textOf(frame.name) : code}},
                    targetOf(*scene.recorded, frame)});
  }
  return rows;
}

MemorySheets memorySheets(const Scene& scene, int64_t process, int columns) {
  const storage::MemoryUse use = storage::memory_use_of(scene.recorded->samples, process, scene.when);
  SourceLines source(scene);
  MemorySheets sheets{
      MemoryPage::tr("Peak: %1 resident, %2 in arrays. Small arrays are counted by samples.")
          .arg(textOf(format_bytes(use.peak_resident_bytes)), textOf(format_bytes(use.peak_array_bytes))),
      memoryPlot(scene, process, {scene.view, columns}),
      memoryRows(scene, source, use.lines, &storage::MemoryUse::Line::held_bytes),
      memoryRows(scene, source, use.lines, &storage::MemoryUse::Line::allocated_bytes)};
  if (use.peak_array_bytes > 0) {
    sheets.plot.markers.push_back(
        {static_cast<double>(use.peak_ns), MemoryPage::tr("peak of arrays"), Meaning::native});
  }
  return sheets;
}

Table* memoryTable(Workspace& workspace, const char* name, const QString& title, const Column& amount) {
  auto* table =
      new Table(workspace, name, title,
                {amount, {MemoryPage::tr("Line"), {}, false}, {MemoryPage::tr("Code"), {}, false}}, 2);
  table->setEmptyText(MemoryPage::tr("No array was seen in this range."));
  return table;
}

}  // namespace

MemoryPage::MemoryPage(Workspace& workspace)
    : View(workspace, tr("Memory")),
      peaks_(new ElidedLabel("memory_peaks")),
      processes_(namedCombo(tr("Process"), "memory_process", 14)),
      chart_(new Chart("memory", Chart::Drag::share)),
      holders_(memoryTable(
          workspace, "holders", tr("Lines that held the peak"),
          {tr("Held"), tr("The arrays that the line had made, and that were alive at the peak")})),
      allocators_(
          memoryTable(workspace, "allocators", tr("Lines that allocate most"),
                      {tr("Allocated"), tr("All the arrays that the line made, temporaries included")})) {
  connect(processes_, &QComboBox::activated, this, &MemoryPage::refreshSoon);
  connect(chart_, &Chart::spanned, &workspace, &Workspace::setRange);
  const auto headed = [](Table* table) {
    return beneath(rowOf({headingLabel(table->accessibleName()), nullptr}), table);
  };
  QSplitter* tables =
      splitOf(Qt::Horizontal, "memory_tables", {{headed(holders_), 1}, {headed(allocators_), 1}});
  setBody(beneath(rowOf({peaks_, processes_}),
                  splitOf(Qt::Vertical, "memory_split", {{chart_, 1}, {tables, 1}})));
  setFocusProxy(holders_);
}

void MemoryPage::refresh(const Scene& scene) {
  const storage::History& history = *scene.recorded;
  if (history.samples.empty()) return giveUp(adviceWithoutSamples(history.info));
  QList<std::pair<QString, QVariant>> processes;
  for (const auto& [process, thread] : history.samples.main_threads) {
    processes.append({textOf(history.name_of_process(process)), qint64{process}});
  }
  fillCombo(*processes_, processes, processes_->currentData());
  processes_->setVisible(processes.size() > 1);
  const QVariant chosen = processes_->currentIndex() < 0 ? processes[0].second : processes_->currentData();
  compute(
      [process = chosen.toLongLong(), columns = std::max(200, chart_->width())](
          const Scene& at, const std::stop_token& /*stop*/) { return memorySheets(at, process, columns); },
      [this](const Scene& /*at*/, MemorySheets sheets) {
        peaks_->present(sheets.peaks);
        chart_->present(std::move(sheets.plot));
        holders_->rows().setRows(std::move(sheets.holders));
        allocators_->rows().setRows(std::move(sheets.allocators));
      });
}

}  // namespace jitscope::views
