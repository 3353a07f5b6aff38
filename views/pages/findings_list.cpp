#include "views/pages/findings_list.h"

#include <QGridLayout>
#include <QPushButton>
#include <QScrollArea>

#include "views/models/presentation.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

constexpr size_t mostFindings = 30;

}  // namespace

FindingsList::FindingsList(Tuning& tuning)
    : tuning_(tuning), area_(new QScrollArea), note_(new ElidedLabel), empty_(quietLabel({}, "no_findings")) {
  auto* sheet = new QWidget;
  sheet->setBackgroundRole(QPalette::Base);
  column_ = new QVBoxLayout(sheet);
  column_->setSpacing(8);
  column_->addWidget(empty_);
  column_->addStretch(1);
  area_->setAccessibleName(tr("Findings"));
  area_->setWidgetResizable(true);
  area_->setMinimumHeight(fontMetrics().height());
  area_->setWidget(sheet);

  note_->setForegroundRole(QPalette::PlaceholderText);
  setLayout(rowOf({beneath(rowOf({headingLabel(tr("Findings")), note_}), area_)}));
  layout()->setContentsMargins({});
}

void FindingsList::addItem() {
  const size_t position = items_.size();
  const Item& item = items_.emplace_back(Item{new QWidget, headingLabel({}), plainLabel({}, "finding"),
                                              quietLabel(), namedButton(tr("Try it"), "try_remedy"),
                                              namedButton(tr("Show line"), "show_line")});
  item.loss->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  item.loss->setFixedWidth(item.loss->fontMetrics().horizontalAdvance("≤ 00.0 ms"));
  for (QLabel* label : {item.text, item.remedy}) {
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(100);
  }
  auto* grid = new QGridLayout(item.frame);
  grid->setContentsMargins({});
  grid->setVerticalSpacing(0);
  grid->setHorizontalSpacing(10);
  grid->setColumnStretch(1, 1);
  grid->addWidget(item.loss, 0, 0, 2, 1);
  grid->addWidget(item.text, 0, 1);
  grid->addWidget(item.remedy, 1, 1);
  grid->addWidget(item.tryIt, 0, 2, 2, 1);
  grid->addWidget(item.line, 0, 3, 2, 1);
  column_->insertWidget(column_->count() - 1, item.frame);
  connect(item.tryIt, &QPushButton::clicked, this, [this, position] {
    const storage::Finding finding = items_[position].finding;
    tuning_.workspace().select(finding.function);
    if (finding.settings.empty()) {
      tuning_.findBest();
    } else {
      tuning_.set(finding.settings);
    }
  });
  connect(item.line, &QPushButton::clicked, this, [this, position] {
    const storage::Finding& finding = items_[position].finding;
    tuning_.workspace().showSource(
        {.function = finding.function, .file = finding.file, .line = finding.line});
  });
}

void FindingsList::present(const Scene& scene) {
  const size_t count = scene.review ? scene.review->findings.size() : 0;
  const bool isLive = scene.recorded->info.live;
  QString note = scene.history->is_predicted ? tr("predicted losses over the whole run")
                                             : tr("time lost over the whole run");
  if (count > mostFindings) note += tr("; the first %1 of %2").arg(mostFindings).arg(count);
  note_->present(note);
  empty_->setText(scene.review ? tr("No loss was seen that is worth a change.") : tr("Looking…"));
  empty_->setVisible(count == 0);
  while (items_.size() < std::min(count, mostFindings)) addItem();
  for (size_t position = 0; position < items_.size(); ++position) {
    Item& item = items_[position];
    item.frame->setVisible(position < count);
    if (position >= count || item.tryIt->isDown()) continue;
    const storage::Finding& finding = item.finding = scene.review->findings[position];
    QFont font = item.loss->font();
    font.setItalic(scene.history->is_predicted);
    item.loss->setFont(font);
    item.loss->setText((finding.is_at_most ? "≤ " : "") + durationText(finding.lost_ns));
    item.text->setText(
        tr("%1 (%2): %3")
            .arg(textOf(finding.function_name), placeText(finding.file, finding.line), textOf(finding.text)));
    item.remedy->setVisible(!finding.remedy.empty());
    item.remedy->setText(tr("Remedy: %1").arg(textOf(finding.remedy).remove('`')));
    // A search needs the whole recording.
    const bool isForTheTuner = finding.settings.empty() && finding.needs_tuner && !isLive;
    item.tryIt->setText(isForTheTuner ? tr("Find best") : tr("Try it"));
    item.tryIt->setVisible(isForTheTuner || !finding.settings.empty());
    item.tryIt->setToolTip(isLive ? tr("Set it in the running program") : tr("Replay the recording with it"));
    item.tryIt->setAccessibleName(tr("Try: %1").arg(textOf(finding.remedy)));
    item.line->setToolTip(plainTip(placeText(finding.file, finding.line)));
  }
  fit();
}

void FindingsList::fit() {
  const int needed =
      column_->totalHeightForWidth(area_->maximumViewportSize().width()) + 2 * area_->frameWidth();
  setMaximumHeight(note_->sizeHint().height() + area_->parentWidget()->layout()->spacing() +
                   std::max(0, needed) + 2);
}

void FindingsList::resizeEvent(QResizeEvent* /*event*/) { fit(); }

}  // namespace jitscope::views
