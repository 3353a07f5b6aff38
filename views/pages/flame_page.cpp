#include "views/pages/flame_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>

#include "views/models/presentation.h"
#include "views/models/sample_texts.h"
#include "views/pages/sample_lanes.h"
#include "views/widgets/flame_graph.h"
#include "views/widgets/labels.h"
#include "views/widgets/time_canvas.h"

namespace jitscope::views {
namespace {

constexpr size_t mostThreadsListed = 200;

struct FlameSheets {
  Flame flame;
  Lane strip;
  /// Each has its process and thread as a list; the first, which stands for all, has an empty one.
  QList<std::pair<QString, QVariant>> threads;
};

FlameSheets flameSheets(const Scene& scene, const FlameOptions& options, int columns,
                        const std::stop_token& stop) {
  const storage::Samples& samples = scene.recorded->samples;
  FlameSheets sheets{flame_of(std::array{&samples}, scene.when, options, stop)};
  std::vector<std::pair<storage::ThreadKey, storage::KindTimes>> threads;
  std::ranges::copy(storage::times_by_thread(samples), std::back_inserter(threads));
  std::ranges::stable_sort(threads, std::greater(), [&](const auto& each) {
    const bool isFirst = each.first.first == storage::first_process && samples.is_main(each.first);
    return std::pair(isFirst, each.second.total() - each.second[TimeKind::waiting]);
  });
  threads.resize(std::min(threads.size(), mostThreadsListed));
  sheets.threads.append({FlamePage::tr("All threads"), QVariantList()});
  for (const auto& [thread, times] : threads) {
    sheets.threads.append(
        {threadText(*scene.recorded, thread), QVariantList{qint64{thread.first}, thread.second}});
  }
  if (!threads.empty()) {
    sheets.strip = sampleLane(scene, options.thread.value_or(threads[0].first), {scene.view, columns});
  }
  return sheets;
}

QCheckBox* namedCheckBox(const QString& text, const char* name, const QString& tip, bool isChecked) {
  auto* box = new QCheckBox(text);
  box->setObjectName(name);
  box->setToolTip(plainTip(tip));
  box->setChecked(isChecked);
  return box;
}

}  // namespace

FlamePage::FlamePage(Workspace& workspace)
    : View(workspace, tr("Flame")),
      direction_(namedCombo(tr("Direction"), "flame_direction", 9)),
      threads_(namedCombo(tr("Thread"), "flame_thread", 16)),
      lines_(
          namedCheckBox(tr("Lines"), "flame_lines", tr("Give each line of a function its own frame"), true)),
      libraries_(namedCheckBox(
          tr("Library frames"), "flame_libraries",
          tr("Show the frames inside a call to a library, which are otherwise folded into one"), false)),
      search_(searchField("flame_search", tr("Search the frames"))),
      found_(plainLabel({}, "flame_found")),
      strip_(new TimeCanvas(workspace, "sample_strip", tr("Samples over time"), kindLegend())),
      graph_(new FlameGraph(workspace, "flame", tr("Flame graph"))) {
  direction_->addItems({tr("Top-down"), tr("Bottom-up")});
  direction_->setToolTip(
      plainTip(tr("Bottom-up starts from where the time was spent, with the callers beneath")));
  threads_->setToolTip(plainTip(tr("For all threads, waiting counts only in the main ones")));
  for (const QComboBox* combo : {direction_, threads_}) {
    connect(combo, &QComboBox::activated, this, &FlamePage::refreshSoon);
  }
  for (const QCheckBox* box : {lines_, libraries_}) {
    connect(box, &QCheckBox::toggled, this, &FlamePage::refreshSoon);
  }
  connect(strip_, &TimeCanvas::widthChanged, this, &FlamePage::refreshSoon);
  connect(&workspace, &Workspace::opened, threads_, &QComboBox::clear);
  connect(search_, &QLineEdit::textChanged, this, &FlamePage::showFoundShare);
  connect(search_, &QLineEdit::returnPressed, graph_, qOverload<>(&QWidget::setFocus));
  strip_->setFixedHeight(5 * fontMetrics().height() + 14);
  strip_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setBody(beneath(rowOf({direction_, threads_, lines_, libraries_, nullptr, found_, search_}),
                  beneath(rowOf({strip_}), graph_)));
  setFocusProxy(graph_);
}

FlameOptions FlamePage::options() const {
  FlameOptions chosen{direction_->currentIndex() == 1, !libraries_->isChecked(), lines_->isChecked()};
  if (const QVariantList thread = threads_->currentData().toList(); !thread.isEmpty()) {
    chosen.thread = {thread[0].toLongLong(), thread[1].toUInt()};
    chosen.shows_idle = true;
  }
  return chosen;
}

void FlamePage::showFoundShare() {
  graph_->search(search_->text());
  found_->setText(search_->text().isEmpty() ? QString()
                                            : tr("%1 of the time").arg(percentText(graph_->foundShare())));
}

void FlamePage::refresh(const Scene& scene) {
  if (scene.recorded->samples.empty()) return giveUp(adviceWithoutSamples(scene.recorded->info));
  compute(
      [chosen = options(), columns = strip_->columns()](const Scene& at, const std::stop_token& stop) {
        return flameSheets(at, chosen, columns, stop);
      },
      [this](const Scene& /*at*/, FlameSheets sheets) {
        fillCombo(*threads_, sheets.threads, threads_->currentData().toList());
        strip_->present({std::move(sheets.strip)}, false);
        graph_->present(std::move(sheets.flame), tr("Nothing was sampled in this range."));
        showFoundShare();
      });
}

}  // namespace jitscope::views
