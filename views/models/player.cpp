#include "views/models/player.h"

#include "views/analysis/moments.h"
#include "views/models/presentation.h"

namespace jitscope::views {

Player::Player(Workspace& workspace) : workspace_(workspace) {
  timer_.setInterval(33);
  connect(&timer_, &QTimer::timeout, this, &Player::advance);
  connect(&workspace, &Workspace::opened, this, &Player::pause);
}

void Player::play() {
  const Scene& scene = workspace_.scene();
  if (!scene.history) return;
  if (scene.playheadNs.value_or(storage::never_ns) >= workspace_.durationNs()) {
    workspace_.setPlayhead(scene.view.begin_ns + 1);
  }
  sinceFrame_.start();
  timer_.start();
  emit changed();
}

void Player::pause() {
  timer_.stop();
  emit changed();
}

void Player::goToEnd() {
  pause();
  workspace_.setPlayhead(std::nullopt);
}

void Player::advance() {
  const auto stepNs = static_cast<int64_t>(static_cast<double>(sinceFrame_.nsecsElapsed()) * speed_);
  sinceFrame_.start();
  const int64_t timeNs = workspace_.scene().playheadNs.value_or(workspace_.durationNs()) + stepNs;
  if (timeNs < workspace_.durationNs()) {
    workspace_.setPlayhead(timeNs);
  } else {
    goToEnd();
  }
}

void Player::step(bool goesForward) {
  pause();
  const Scene scene = workspace_.scene();
  if (!scene.history) return;
  const std::vector<Moment> moments = moments_of(*scene.history);
  const int64_t fromNs = scene.playheadNs.value_or(goesForward ? scene.view.begin_ns : scene.view.end_ns + 1);
  const Moment* stop = next_stop(moments, fromNs, goesForward);
  if (stop == nullptr) {
    emit arrived(goesForward ? tr("There is no later miss or eviction.")
                             : tr("There is no earlier miss or eviction."));
    return;
  }
  workspace_.select(stop->entry->function, stop->entry->id);
  workspace_.setPlayhead(stop->time_ns);
  // A miss and the eviction that it causes may share an instant.
  QStringList descriptions;
  for (const Moment& each : moments) {
    if (each.time_ns == stop->time_ns) descriptions << textOf(describe(each, *scene.history));
  }
  emit arrived(descriptions.join(". "));
}

}  // namespace jitscope::views
