#include "views/pages/source_page.h"

#include <QBoxLayout>
#include <QSplitter>
#include <QTabWidget>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/pages/entry_parts.h"
#include "views/pages/kernel_sheet.h"
#include "views/pages/source_margins.h"
#include "views/widgets/code_view.h"
#include "views/widgets/graph_view.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {

struct SourceSheets {
  QString file;
  QString code;
  QString remark;
  QStringList files;
  SourceMargins margins;
  /// Of the selected function, or else of the file; 0 if none was sampled.
  int hottestLine = 0;
  std::vector<Row> notes;
  std::vector<Row> bytecode;
  size_t parts = 0;
  storage::GraphPart graph;
  GraphLayout layout;
  QString kernels;
};

namespace {

void addNotes(const Scene& scene, const std::vector<LineNote>& notes, SourceSheets& sheets) {
  for (const LineNote& note : notes) {
    if (!note.file.empty() && !sheets.files.contains(pathText(note.file))) {
      sheets.files << pathText(note.file);
    }
    const auto [kind, mark] = kindOf(note);
    const bool isReplayed = scene.history->is_predicted &&
                            (note.kind == LineNote::Kind::function || note.kind == LineNote::Kind::miss);
    const Cell line{.text = pathText(note.file) == sheets.file ? QString::number(note.line)
                                                               : placeText(note.file, note.line),
                    .number = note.line};
    Row& row = sheets.notes.emplace_back(
        Row{std::ssize(sheets.notes),
            {line,
             {.text = kind, .mark = mark},
             durationCell(note.time_ns),
             textCell(note.text + (note.remedy.empty() ? "" : ". Remedy: " + note.remedy))},
            {scene.function, scene.entry, note.file, note.line}});
    for (Cell& cell : row.cells) cell.isPredicted = isReplayed;
  }
}

/// `form` is nothing while the generated code is out of sight.
SourceSheets sourceSheets(const Scene& scene, const QString& wantedFile, size_t part, bool isPerCall,
                          std::optional<CodeForm> form) {
  storage::SessionReader session(nativePath(scene.path));
  session.expect_recording(scene.recorded->info);
  const Figures recorded = sum_of(figures_in(*scene.recorded, scene.when), scene.function);
  const FunctionStats* perCall = isPerCall && scene.selected() != nullptr ? &recorded.stats : nullptr;
  const SourceTimes times = source_times(scene.recorded->samples, scene.when, nativePath(wantedFile),
                                         perCall == nullptr ? nullptr : &scene.selected()->stats);
  const QString file = pathText(times.file);
  SourceSheets sheets{.file = file,
                      .files = {file},
                      .margins = marginsOf(times, {}, perCall),
                      .hottestLine = times.hottest_line};
  for (const std::string& each : times.files) {
    if (each != times.file) sheets.files << pathText(each);
  }
  if (const std::optional<storage::SourceText> source = storage::read_source(session, nativePath(file))) {
    sheets.code = decodeSource(source->bytes);
    if (source->may_differ) {
      sheets.remark = SourcePage::tr("It was changed after the program started, so lines may be off.");
    }
  } else {
    sheets.remark = session.info().hides_source
                        ? SourcePage::tr("It was recorded with --no-source, so it holds no code or graphs.")
                        : SourcePage::tr("The session holds no copy of this file.");
  }
  if (scene.selected() == nullptr) return sheets;
  sheets.hottestLine = times.hottest_line_in(scene.selected()->stats.line);
  const storage::EntryLife* entry = scene.shownEntry();
  std::vector<storage::GraphPart> graphs =
      storage::read_graphs(session, entry == nullptr ? 0 : entry->recorded_as);
  const Figures shown = scene.history == scene.recorded
                            ? recorded
                            : sum_of(figures_in(*scene.history, scene.when), scene.function);
  const std::vector<LineNote> notes = notes_on(session, *scene.history, shown, graphs, scene.when);
  sheets.margins = marginsOf(times, notes, perCall);
  addNotes(scene, notes, sheets);
  for (const auto& [offset, line, name, argument] :
       storage::read_bytecode(session, scene.function).instructions) {
    sheets.bytecode.push_back({offset,
                               {countCell(line), countCell(offset), textCell(name), textCell(argument)},
                               {scene.function, scene.entry, scene.selected()->stats.file, line}});
  }
  sheets.parts = graphs.size();
  if (graphs.empty()) return sheets;
  sheets.graph = std::move(graphs[std::min(part, graphs.size() - 1)]);
  sheets.layout = lay_out(sheets.graph.outline);
  if (form) sheets.kernels = kernelSheet(sheets.graph, *form, session.info().hardware);
  return sheets;
}

}  // namespace

SourcePage::SourcePage(Workspace& workspace)
    : View(workspace, tr("Source")),
      files_(namedCombo(tr("File"), "file", 14)),
      scale_(namedCombo(tr("What the times in the margin are for"), "source_scale", 7)),
      remark_(new ElidedLabel("source_remark")),
      source_(new CodeView("source", tr("Recorded source"), true)),
      notes_(new Table(
          workspace, "line_notes", tr("What happened, by line"),
          {{tr("Line")},
           {tr("What"), {}, false},
           {tr("Each"), tr("The mean time of one call, one run of a kernel or one visit to Python")},
           {tr("Details"), {}, false}},
          3)),
      picker_(new EntryPicker(workspace)),
      parts_(
          namedCombo(tr("Which of the entry's graphs: one follows each callback or graph break"), "part", 6)),
      graph_(new GraphView),
      form_(namedCombo(tr("The form in which generated code is shown"), "code_form", 12)),
      kernels_(new CodeView("kernels", tr("Generated code"), false)),
      bytecode_(new Table(
          workspace, "bytecode", tr("Bytecode"),
          {{tr("Line")}, {tr("Offset")}, {tr("Instruction"), {}, false}, {tr("Argument"), {}, false}}, 3)) {
  remark_->setForegroundRole(QPalette::PlaceholderText);
  bytecode_->setEmptyText(tr("The session holds no bytecode of this function."));
  kernels_->setPlaceholderText(tr("No kernel was compiled for this graph."));
  connect(&workspace, &Workspace::lineWanted, this, &SourcePage::goTo);
  connect(graph_, &GraphView::linePicked, this, &SourcePage::goTo);
  for (const Table* table : {notes_, bytecode_}) {
    connect(table, &Table::picked, this,
            [this](const Target& target) { goTo(pathText(target.file), static_cast<int>(target.line)); });
  }
  connect(source_, &CodeView::linePicked, this, &SourcePage::followLine);
  connect(files_, &QComboBox::activated, this, [this] { goTo(files_->currentData().toString(), 1); });
  form_->addItems({tr("Loops"), tr("Assembly or CUDA source")});
  scale_->addItems({tr("Total"), tr("Per call")});
  scale_->setToolTip(
      plainTip(tr("Per call: the time in the selected function, over its calls on that side")));
  for (const QComboBox* combo : {parts_, scale_, form_}) {
    connect(combo, &QComboBox::activated, this, &SourcePage::refreshSoon);
  }

  auto* tabs = new QTabWidget;
  tabs->setObjectName("beside_source");
  tabs->addTab(graph_, tr("Graph"));
  tabs->addTab(beneath(rowOf({form_}), kernels_), tr("Generated code"));
  tabs->addTab(bytecode_, tr("Bytecode"));
  connect(tabs, &QTabWidget::currentChanged, this, &SourcePage::refreshSoon);
  QWidget* left = beneath(rowOf({files_, scale_, remark_}),
                          splitOf(Qt::Vertical, "source_notes", {{source_, 3}, {notes_, 1}}));
  beside_ = beneath(rowOf({picker_, parts_}), tabs);
  setBody(splitOf(Qt::Horizontal, "source_split", {{left, 2}, {beside_, 1}}));
  setFocusProxy(source_);
}

void SourcePage::goTo(const QString& file, int line) {
  if (file.isEmpty() || line <= 0) return;
  subject_ = {workspace().scene().path, workspace().scene().function};
  file_ = file;
  wantedLine_ = line;
  prefersHottestLine_ = false;
  refreshSoon();
}

void SourcePage::followLine(int line) {
  graph_->showLine(nativePath(file_), line);
  const auto isOfLine = [&](const Row& row) {
    return row.target.line == line && pathText(row.target.file) == file_;
  };
  if (bytecode_->currentRow() != nullptr && isOfLine(*bytecode_->currentRow())) return;
  for (int row = 0; row < bytecode_->rows().rowCount(); ++row) {
    if (!isOfLine(bytecode_->rows().rowAt(row))) continue;
    bytecode_->markRow(bytecode_->rows().rowAt(row).id);
    return;
  }
}

void SourcePage::refresh(const Scene& scene) {
  const storage::FunctionHistory* function = scene.selected();
  if (function == nullptr && scene.recorded->samples.empty()) {
    return giveUp(adviceWithoutSamples(scene.recorded->info));
  }
  if (const auto subject = std::pair(scene.path, scene.function);
      std::exchange(subject_, subject) != subject) {
    file_ = function == nullptr ? QString() : pathText(function->stats.file);
    wantedLine_ = function == nullptr ? 0 : static_cast<int>(function->stats.line);
    prefersHottestLine_ = true;
  }
  for (QWidget* part : QList<QWidget*>{beside_, notes_, scale_}) part->setVisible(function != nullptr);
  if (function != nullptr) picker_->present(scene);
  std::optional<CodeForm> form;
  if (kernels_->isVisibleTo(this)) form = static_cast<CodeForm>(form_->currentIndex());
  compute(
      [form, file = file_, part = std::max(0, parts_->currentIndex()),
       isPerCall = scale_->currentIndex() == 1](const Scene& at, const std::stop_token& /*stop*/) {
        return sourceSheets(at, file, part, isPerCall, form);
      },
      [this](const Scene& at, SourceSheets sheets) { present(at, std::move(sheets)); });
}

void SourcePage::present(const Scene& scene, SourceSheets sheets) {
  if (file_.isEmpty()) std::tie(file_, wantedLine_) = std::tie(sheets.file, sheets.hottestLine);
  if (sheets.file != file_) return;
  // A long function would open on its docstring, with its times out of sight.
  constexpr int linesInSight = 18;
  if (std::exchange(prefersHottestLine_, false) && sheets.hottestLine > wantedLine_ + linesInSight) {
    wantedLine_ = sheets.hottestLine;
  }
  sheets.files.sort();
  QList<std::pair<QString, QVariant>> files;
  for (const QString& file : std::as_const(sheets.files)) files.append({file.section('/', -1), file});
  fillCombo(*files_, files, file_);
  const storage::EntryLife* shown = scene.shownEntry();
  const storage::EntryLife* recorded = shown == nullptr ? nullptr : scene.recorded->entry(shown->recorded_as);
  if (sheets.remark.isEmpty() && sheets.parts > 0 && recorded != nullptr &&
      recorded->compiled_ns == storage::never_ns) {
    sheets.remark = tr("The recorded run did not compile this entry, so it has no kernels or times.");
  }
  remark_->present(sheets.remark.isEmpty()
                       ? tr("Times are sampled. A fused kernel's is shared among its lines by estimate.")
                       : sheets.remark);
  source_->setCode(sheets.code);
  source_->setMargins(sheets.margins.titles, std::move(sheets.margins.lines));
  notes_->rows().setRows(std::move(sheets.notes));
  bytecode_->rows().setRows(std::move(sheets.bytecode));

  QList<std::pair<QString, QVariant>> parts;
  for (int part = 0; part < static_cast<int>(sheets.parts); ++part) {
    parts.append({tr("Part %1").arg(part + 1), part});
  }
  fillCombo(*parts_, parts, parts_->currentData());
  parts_->setVisible(sheets.parts > 1);
  QString advice = scene.shownEntry() == nullptr ? tr("There is no graph yet.")
                                                 : tr("The recorded run has no graph for this entry.");
  if (scene.selected() != nullptr && scene.selected()->entries.empty()) advice = adviceWithoutEntries(scene);
  graph_->present(std::move(sheets.graph), std::move(sheets.layout), advice);
  kernels_->setCode(sheets.kernels);
  if (wantedLine_ == 0) return;
  source_->goToLine(wantedLine_);
  followLine(std::exchange(wantedLine_, 0));
}

}  // namespace jitscope::views
