#include "views/widgets/view.h"

#include <QEvent>
#include <QStackedLayout>

#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

constexpr int64_t longestRestNs = 5'000'000'000;

}  // namespace

View::View(Workspace& workspace, const QString& title)
    : workspace_(workspace),
      stack_(new QStackedLayout(this)),
      advice_(quietLabel({}, "advice")),
      job_(tr("Updating %1").arg(title)) {
  setWindowTitle(title);
  setAccessibleName(title);

  advice_->setAlignment(Qt::AlignCenter);
  advice_->setMargin(40);
  stack_->addWidget(advice_);
  refreshTimer_.setSingleShot(true);
  connect(&refreshTimer_, &QTimer::timeout, this, &View::refreshNow);
  connect(&workspace, &Workspace::changed, this, &View::refreshSoon);
  connect(&workspace, &Workspace::opened, this, [this] { giveUp(tr("Waiting for the session…")); });
  connect(&job_, &Job::failed, this, &View::showEmpty);
}

void View::setBody(QWidget* body) {
  auto* frame = new QWidget;
  auto* layout = new QVBoxLayout(frame);
  layout->setContentsMargins(6, 6, 6, 2);
  layout->addWidget(body);
  stack_->addWidget(frame);
}

void View::showEmpty(const QString& advice) {
  advice_->setText(advice);
  stack_->setCurrentIndex(advice.isEmpty() ? 1 : 0);
}

void View::giveUp(const QString& advice) {
  job_.cancel();
  showEmpty(advice);
}

void View::setExposed(bool isExposed) {
  isExposed_ = isExposed;
  if (isStale_) refreshSoon();
}

void View::refreshSoon() {
  isStale_ = true;
  if (!isExposed_) return;
  if (!workspace_.isGrowing()) {
    refreshTimer_.start(0);
  } else if (!refreshTimer_.isActive()) {
    refreshTimer_.start(
        static_cast<int>(std::min(restPerWork * job_.lastTookNs(), longestRestNs) / 1'000'000));
  }
}

void View::refreshNow() {
  isStale_ = false;
  const Scene& scene = workspace_.scene();
  if (scene.selected() != nullptr || (scene.history && !needsFunction()) || !needsSession()) {
    refresh(scene);
    return;
  }
  job_.cancel();
  if (!scene.history) {
    showEmpty(scene.path.isEmpty() ? tr("Nothing was recorded. The program's output may say why.")
                                   : tr("Waiting for the session…"));
  } else if (!scene.history->functions.empty()) {
    showEmpty(tr("Choose a function in the toolbar."));
  } else if (scene.history->info.is_free_threaded()) {
    showEmpty(
        tr("Python was free-threaded, so no function or loop was compiled, and calls were not timed.\n"
           "Summary and Flame show where the time went."));
  } else {
    showEmpty(scene.history->info.live
                  ? tr("The program has not yet called a function that works on arrays.")
                  : tr("The program called no function that works on arrays, so nothing was compiled.\n"
                       "Summary and Flame show where its time went."));
  }
}

void View::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) refreshSoon();
  QWidget::changeEvent(event);
}

}  // namespace jitscope::views
