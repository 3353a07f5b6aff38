#include "views/pages/ops_page.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QSplitter>

#include "engine/core/hash.h"
#include "storage/read/op_reader.h"
#include "views/models/presentation.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

struct OpSheets {
  std::vector<Row> ops;
  std::vector<Row> samples;
  QString headline;
};

/// It begins with the function's name, and leads to its source.
Row rowOfFunction(const storage::History& history, FunctionId id, uint64_t identity) {
  const storage::FunctionHistory* function = history.function(id);
  Row row{static_cast<qint64>(hash_of(id, identity) >> 1)};
  row.cells.push_back(function != nullptr ? textCell(function->stats.name)
                                          : Cell{OpsPage::tr("(no function)")});
  if (function != nullptr) {
    row.target = {.function = id, .file = function->stats.file, .line = function->stats.line};
  }
  return row;
}

Row opRow(const storage::History& history, const storage::OpRow& ran) {
  const OpCounts& counts = ran.counts;
  const auto running = static_cast<double>(counts.total_ns - counts.compile_ns);
  Row row = rowOfFunction(history, ran.function, hash_of(ran.op, ran.backend, ran.fallback));
  row.cells.insert(
      row.cells.end(),
      {textCell(ran.op), textCell(ran.backend), countCell(counts.calls), durationCell(running),
       durationCell(running / static_cast<double>(std::max<int64_t>(counts.calls, 1))),
       durationCell(counts.compile_ns == 0 ? std::nullopt : std::optional<double>(counts.compile_ns)),
       countCell(counts.hits), countCell(counts.misses), countCell(counts.casts), countCell(counts.transfers),
       textCell(ran.fallback)});
  return row;
}

Row sampleRow(const storage::History& history, const storage::PrecisionRow& sample) {
  Row row = rowOfFunction(history, sample.function, hash_of(sample.precision));
  row.cells.insert(row.cells.end(),
                   {textCell(sample.precision), Cell{textOf(sample.error_text()), sample.worst_error},
                    Cell{ratioText(sample.speedup()), sample.speedup()}, durationCell(sample.mixed_ns),
                    durationCell(sample.full_ns), countCell(sample.samples)});
  return row;
}

OpSheets opSheets(const Scene& scene) {
  storage::SessionReader session(nativePath(scene.path));
  session.expect_recording(scene.recorded->info);
  OpSheets sheets;
  OpCounts all;
  int64_t fallbacks = 0;
  for (const storage::OpRow& ran : storage::read_ops(session, scene.when)) {
    sheets.ops.push_back(opRow(*scene.recorded, ran));
    all.calls += ran.counts.calls;
    all.total_ns += ran.counts.total_ns;
    all.compile_ns += ran.counts.compile_ns;
    fallbacks += ran.fallback.empty() ? 0 : ran.counts.calls;
  }
  for (const storage::PrecisionRow& sample : storage::read_precision(session, scene.when)) {
    sheets.samples.push_back(sampleRow(*scene.recorded, sample));
  }
  if (all.calls > 0) {
    sheets.headline =
        OpsPage::tr("%1 ran for %2 and compiled for %3; %4 had no kernel.")
            .arg(counted(all.calls, OpsPage::tr("op")), durationText(all.total_ns - all.compile_ns),
                 durationText(all.compile_ns), countText(fallbacks));
  }
  if (scene.history->is_predicted) sheets.headline += OpsPage::tr(" As recorded: a replay predicts no ops.");
  return sheets;
}

std::vector<Column> opColumns() {
  return {{OpsPage::tr("Function"), OpsPage::tr("The innermost recorded one"), false, true},
          {OpsPage::tr("Op"), {}, false},
          {OpsPage::tr("Back end"),
           OpsPage::tr("native: our kernel. vendor: the device's library. host: nothing to launch."), false},
          {OpsPage::tr("Calls")},
          {OpsPage::tr("Time"), OpsPage::tr("Of all its calls, without compiling")},
          {OpsPage::tr("Each"), OpsPage::tr("The mean of one call, without compiling")},
          {OpsPage::tr("Compiling")},
          {OpsPage::tr("Hits"), OpsPage::tr("Of the kernel cache")},
          {OpsPage::tr("Misses"), OpsPage::tr("Of the kernel cache")},
          {OpsPage::tr("Casts"), OpsPage::tr("Arrays converted for promotion or mixed precision")},
          {OpsPage::tr("Transfers"), OpsPage::tr("Copies between the host and a device")},
          {OpsPage::tr("Why no kernel"), {}, false}};
}

std::vector<Column> sampleColumns() {
  return {
      {OpsPage::tr("Function"), {}, false, true},
      {OpsPage::tr("Precision"), {}, false},
      {OpsPage::tr("Error"), OpsPage::tr("The largest difference in a result, over its largest magnitude")},
      {OpsPage::tr("Speed-up"), OpsPage::tr("Full over mixed time, in the median sample")},
      {OpsPage::tr("Mixed")},
      {OpsPage::tr("Full")},
      {OpsPage::tr("Samples")}};
}

}  // namespace

OpsPage::OpsPage(Workspace& workspace)
    : View(workspace, tr("Ops")),
      headline_(plainLabel({}, "ops_headline")),
      ops_(new Table(workspace, "ops", tr("Eager ops"), opColumns(),
                     static_cast<int>(opColumns().size()) - 1)),
      samples_(new Table(workspace, "precision", tr("Mixed precision against full"), sampleColumns(), 0)),
      precision_(beneath(
          rowOf({headingLabel(tr("Mixed precision against full, on sampled calls of pure graphs")), nullptr}),
          samples_)) {
  auto* search = new QLineEdit;
  search->setObjectName("op_search");
  search->setAccessibleName(tr("Search the ops"));
  search->setPlaceholderText(tr("Search"));
  search->setClearButtonEnabled(true);
  search->setMaximumWidth(fontMetrics().averageCharWidth() * 30);
  connect(search, &QLineEdit::textChanged, &ops_->rows(), &RowsModel::search);
  ops_->setEmptyText(
      tr("No op ran eagerly here.\nOps appear when a program works on tensors from jitscope.asarray,\n"
         "or a function runs eagerly with precision set."));
  for (const Table* table : {ops_, samples_}) {
    connect(table, &Table::picked, this, [&workspace](const Target& target) {
      if (target.function != 0) workspace.select(target.function);
    });
  }
  setBody(splitOf(Qt::Vertical, "ops_split",
                  {{beneath(rowOf({headline_, nullptr, search}), ops_), 3}, {precision_, 1}}));
  setFocusProxy(ops_);
}

void OpsPage::refresh(const Scene& /*scene*/) {
  compute([](const Scene& at, const std::stop_token& /*stop*/) { return opSheets(at); },
          [this](const Scene& /*at*/, OpSheets sheets) {
            headline_->setText(sheets.headline);
            precision_->setVisible(!sheets.samples.empty());
            ops_->rows().setRows(std::move(sheets.ops));
            samples_->rows().setRows(std::move(sheets.samples));
          });
}

}  // namespace jitscope::views
