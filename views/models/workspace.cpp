#include "views/models/workspace.h"

#include <QScopedValueRollback>
#include <algorithm>
#include <cmath>

#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

constexpr double narrowestRangeNs = 200;

/// Ids change when a program's first child appears, and when its children are folded into the file.
FunctionId counterpartOf(const storage::FunctionHistory* function, const storage::History& history) {
  for (const storage::FunctionHistory& each : history.functions) {
    if (function != nullptr && each.full_name() == function->full_name()) return each.id;
  }
  return history.functions.empty() ? 0 : history.functions[0].id;
}

}  // namespace

Workspace::Workspace(QObject* parent) : QObject(parent) {
  for (const SessionFollower* follower : {&session_, &other_}) {
    const auto follow = [this, follower] {
      const QScopedValueRollback growing(isGrowing_, follower->history() && follower->history()->info.live);
      update();
    };
    connect(follower, &SessionFollower::updated, this, follow);
    connect(follower, &SessionFollower::foundLosses, this, follow);
    connect(follower, &SessionFollower::failed, this, &Workspace::problem);
  }
}

void Workspace::open(const QString& path, bool mayAppearLater) {
  scene_ = {};
  prediction_ = nullptr;
  range_.reset();
  hasChosen_ = false;
  session_.open(path, mayAppearLater);
  other_.open({});
  emit opened();
}

int64_t Workspace::durationNs() const {
  return std::max<int64_t>(1, scene_.history ? scene_.history->info.duration_ns : 0);
}

void Workspace::update() {
  const bool wasPredicted = scene_.history && scene_.history->is_predicted;
  const storage::HistoryPtr before = scene_.history;
  const bool predicts = prediction_ && showsPrediction_;
  scene_.path = session_.path();
  if (const storage::HistoryPtr old = std::exchange(scene_.recorded, session_.history());
      old && scene_.recorded && old->info.numbering != scene_.recorded->info.numbering) {
    scene_.function = counterpartOf(old->function(scene_.function), *scene_.recorded);
    scene_.entry = 0;
  }
  scene_.history = predicts ? prediction_->history : scene_.recorded;
  scene_.review = predicts ? decltype(scene_.review)(prediction_, &prediction_->review) : session_.review();
  // Each replay numbers its entries afresh.
  if (scene_.history != before && (predicts || wasPredicted)) scene_.entry = 0;
  if (!hasChosen_ && scene_.recorded && !scene_.recorded->functions.empty()) {
    scene_.function = scene_.recorded->functions[0].id;
  }

  if (range_) {
    const int64_t width = std::min(range_->end_ns - range_->begin_ns, durationNs());
    const int64_t end =
        followsEnd_ && isLive() ? durationNs() : std::clamp(range_->end_ns, width, durationNs());
    range_ = {end - width, end};
  }
  scene_.view = range_.value_or(storage::Interval{0, durationNs()});
  scene_.when = range_.value_or(storage::Interval{});
  if (scene_.playheadNs) {
    scene_.playheadNs = std::clamp<int64_t>(*scene_.playheadNs, 0, durationNs());
    scene_.when.end_ns = std::min(scene_.when.end_ns, *scene_.playheadNs);
  }
  emit changed();
}

void Workspace::select(FunctionId function, EntryId entry) {
  if (function == 0) return;
  hasChosen_ = true;
  if (function == scene_.function && entry == scene_.entry) return;
  scene_.function = function;
  scene_.entry = entry;
  update();
}

void Workspace::setRange(double beginNs, double endNs) {
  const auto duration = static_cast<double>(durationNs());
  const double width = std::max(endNs - beginNs, narrowestRangeNs);
  if (!std::isfinite(width) || width >= duration) {
    showWholeRun();
    return;
  }
  const double begin = std::clamp((beginNs + endNs - width) / 2, 0.0, duration - width);
  range_ = {std::llround(begin), std::llround(begin + width)};
  followsEnd_ = range_->end_ns >= durationNs();
  update();
}

void Workspace::showWholeRun() {
  range_.reset();
  update();
}

void Workspace::setPlayhead(std::optional<int64_t> timeNs) {
  scene_.playheadNs = timeNs;
  if (timeNs && range_ && !range_->holds(*timeNs)) {
    const auto width = static_cast<double>(range_->end_ns - range_->begin_ns);
    setRange(static_cast<double>(*timeNs) - width / 4, static_cast<double>(*timeNs) + width * 3 / 4);
  } else {
    update();
  }
}

void Workspace::setPrediction(std::shared_ptr<const storage::Prediction> prediction) {
  if (!prediction_) showsPrediction_ = true;
  prediction_ = std::move(prediction);
  update();
}

void Workspace::showPrediction(bool shows) {
  showsPrediction_ = shows;
  update();
}

void Workspace::showSource(const Target& target) {
  select(target.function, target.entry);
  const storage::FunctionHistory* function = scene_.selected();
  const bool hasLine = !target.file.empty() && target.line > 0;
  if (function == nullptr && !hasLine) return;
  emit lineWanted(pathText(hasLine ? target.file : function->stats.file),
                  static_cast<int>(hasLine ? target.line : function->stats.line));
  emit viewWanted("source");
}

void Workspace::showInTime(const Target& target) {
  select(target.function, target.entry);
  if (!target.when) return;
  const auto begin = static_cast<double>(target.when->begin_ns);
  const auto end = static_cast<double>(std::min(target.when->end_ns, durationNs()));
  const double room = end > begin ? end - begin : static_cast<double>(durationNs()) / 200;
  setRange(begin - room, end + room);
}

}  // namespace jitscope::views
