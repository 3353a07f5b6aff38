#include "views/widgets/busy_bar.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>

#include "engine/core/clock.h"
#include "views/models/job.h"
#include "views/widgets/labels.h"

namespace jitscope::views {

BusyBar::BusyBar(QWidget* parent) : QWidget(parent), title_(plainLabel()), progress_(new QProgressBar) {
  auto* cancel = new QToolButton;
  cancel->setObjectName("cancel_work");
  cancel->setText(tr("Cancel"));
  cancel->setMaximumHeight(fontMetrics().height() + 4);
  progress_->setAccessibleName(tr("Progress"));
  progress_->setTextVisible(false);
  progress_->setFixedSize(110, fontMetrics().height() - 4);
  setLayout(rowOf({title_, progress_, cancel}));
  layout()->setContentsMargins({});
  connect(cancel, &QToolButton::clicked, this, [] {
    if (Job* job = Job::oldestBusy()) job->cancel();
  });
  connect(&timer_, &QTimer::timeout, this, &BusyBar::look);
  timer_.start(150);
  hide();
}

void BusyBar::look() {
  constexpr int64_t noticeableNs = 350'000'000;
  const Job* job = Job::oldestBusy();
  setVisible(job != nullptr && now_ns() - job->running()->startNs > noticeableNs);
  if (isHidden()) return;
  title_->setText(job->running()->stop.stop_requested() ? tr("Cancelling…") : job->title() + "…");
  progress_->setRange(0, job->running()->total);
  progress_->setValue(job->running()->done);
}

}  // namespace jitscope::views
