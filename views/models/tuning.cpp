#include "views/models/tuning.h"

#include <QFileInfo>
#include <ranges>

#include "engine/replay/tuner.h"
#include "storage/export/output_file.h"
#include "storage/profile/profile_file.h"
#include "storage/read/code_reader.h"
#include "views/analysis/chosen_settings.h"
#include "views/analysis/sweep.h"
#include "views/models/presentation.h"
#include "views/models/replay_desk.h"

namespace jitscope::views {
namespace {

class Change : public QUndoCommand {
 public:
  Change(const QString& label, std::function<void()> forward, std::function<void()> back, int gesture)
      : QUndoCommand(plainMenuText(label)),
        forward_(std::move(forward)),
        back_(std::move(back)),
        gesture_(gesture) {}

  void redo() override { forward_(); }
  void undo() override { back_(); }
  [[nodiscard]] int id() const override { return gesture_ == 0 ? -1 : gesture_; }
  bool mergeWith(const QUndoCommand* later) override {
    forward_ = static_cast<const Change*>(later)->forward_;
    setText(later->text());
    return true;
  }

 private:
  std::function<void()> forward_;
  std::function<void()> back_;
  int gesture_;
};

QString listOf(const std::vector<Assignment>& values) {
  constexpr size_t mostListed = 6;
  QStringList parts;
  for (const Assignment& each : values | std::views::take(mostListed)) {
    parts << textOf(each.text()).remove("__main__.");
  }
  if (values.size() > mostListed) parts << Tuning::tr("and %1 more").arg(values.size() - mostListed);
  return parts.join(", ");
}

std::vector<Assignment> valuesIn(const Profile& profile) {
  std::vector<Assignment> values = profile.settings;
  for (const Profile::Function& function : profile.functions) {
    for (Assignment each : function.advice.settings) {
      each.function = function.name;
      values.push_back(std::move(each));
    }
  }
  return values;
}

}  // namespace

Tuning::Tuning(Workspace& workspace) : workspace_(workspace) {
  connect(&workspace, &Workspace::opened, this, [this] {
    searching_.cancel();
    verification_.reset();
    plainDurationNs_.reset();
    undoStack_.clear();
    vary({});
  });
  connect(&workspace.session(), &SessionFollower::updated, this, &Tuning::follow);
  connect(&workspace.other(), &SessionFollower::updated, this, &Tuning::takeBaseline);
  connect(&link_, &LiveLink::refused, this, &Tuning::changed);
  for (const Job* job : {&predicting_, &searching_}) {
    connect(job, &Job::failed, &workspace, &Workspace::problem);
  }
  connect(&predicting_, &Job::rested, this, [this] {
    // It failed or was cancelled, and an older prediction must not pass for this one.
    if (isPredictionStale()) workspace_.setPrediction(nullptr);
  });
}

void Tuning::follow() {
  const storage::HistoryPtr& history = workspace_.session().history();
  desk_ = history ? std::make_shared<ReplayDesk>(workspace_.session().path(), history) : nullptr;
  // Live changes are part of the recording now.
  if (std::exchange(wasLive_, workspace_.isLive()) && !wasLive_) undoStack_.clear();
  if (history && !history->is_partial && isVaried()) vary(variation_);
}

QString Tuning::describeVariation() const {
  if (!variation_.profile) return listOf(variation_.settings);
  const std::vector<Assignment> values = valuesIn(*variation_.profile);
  const QString profile =
      values.empty() ? tr("a profile that changes no setting") : tr("a profile with %1").arg(listOf(values));
  return variation_.settings.empty() ? profile : tr("%1, over %2").arg(listOf(variation_.settings), profile);
}

void Tuning::setScope(bool isOneFunction, const std::string& device) {
  isOneFunction_ = isOneFunction;
  device_ = device;
  emit changed();
}

Assignment Tuning::inForce(Assignment place) const {
  const Scene& scene = workspace_.scene();
  Settings settings;
  if (scene.recorded) {
    const auto& functions = scene.recorded->functions;
    const auto named = std::ranges::find_if(functions, [&](const storage::FunctionHistory& function) {
      return !place.function.empty() &&
             scope_covers(place.function, function.stats.module, function.stats.name);
    });
    const bool isLive = workspace_.isLive();
    settings = settings_under(*scene.recorded, isLive ? replay::Variation{link_.unconfirmed()} : variation_,
                              isLive ? storage::never_ns : scene.playheadNs.value_or(storage::never_ns),
                              named == functions.end() ? nullptr : &*named,
                              place.name == "device" ? "" : place.device);
  }
  place.value = setting_named(place.name).format(settings);
  return place;
}

Assignment Tuning::present(std::string_view setting) const {
  Assignment place{.name = std::string(setting), .device = setting == "device" ? "" : device_};
  const storage::FunctionHistory* function = workspace_.scene().selected();
  if (isOneFunction_ && function != nullptr && setting_named(setting).has_function_scope) {
    place.function = function->full_name();
  }
  return inForce(std::move(place));
}

std::optional<Assignment> Tuning::exceptionTo(const Assignment& value) const {
  const storage::FunctionHistory* function = workspace_.scene().selected();
  if (function == nullptr || !value.function.empty()) return std::nullopt;
  Assignment own = inForce({value.name, "", function->full_name(), value.device});
  return own.value == value.value ? std::nullopt : std::optional(std::move(own));
}

void Tuning::set(const std::vector<Assignment>& values, int gesture) {
  if (!workspace_.scene().recorded || values.empty()) return;
  if (!workspace_.isLive()) {
    replay::Variation variation = variation_;
    assign(variation, values);
    push(listOf(values), std::move(variation), gesture);
    return;
  }
  std::vector<Assignment> before;
  before.reserve(values.size());
  for (const Assignment& each : values) before.push_back(inForce(each));
  const auto sending = [this](const std::vector<Assignment>& sent) {
    return [this, sent] {
      link_.send(sent);
      emit changed();
    };
  };
  undoStack_.push(new Change(listOf(values), sending(values), sending(before), gesture));
}

void Tuning::push(const QString& label, replay::Variation variation, int gesture) {
  undoStack_.push(new Change(
      label, [this, after = std::move(variation)] { vary(after); },
      [this, before = variation_] { vary(before); }, gesture));
}

void Tuning::reset() {
  if (isVaried()) push(tr("reset"), {}, 0);
}

void Tuning::vary(const replay::Variation& variation) {
  const auto textOfProfile = [](const replay::Variation& each) {
    return each.profile ? storage::format_profile(*each.profile) : "";
  };
  if (textOfProfile(variation) != textOfProfile(variation_)) ++profileRevision_;
  variation_ = variation;
  if (!variation_.profile) notes_.clear();
  ++revision_;
  if (isVaried()) {
    predicting_.submit(
        Job::Pace::follow,
        [desk = desk_, variation = variation_](Job::Context& context) {
          return desk->predict(variation, context.stop);
        },
        [this, revision = revision_](std::shared_ptr<const storage::Prediction> prediction) {
          predictedRevision_ = revision;
          workspace_.setPrediction(std::move(prediction));
        });
  } else {
    predicting_.cancel();
    predictedRevision_ = revision_;
    workspace_.setPrediction(nullptr);
  }
  emit changed();
}

void Tuning::use(Profile profile, const QString& label) {
  if (!workspace_.isLive()) {
    push(label, {.profile = std::move(profile), .drops_narrow_changes = true}, 0);
    return;
  }
  const std::vector<Assignment> values = valuesIn(profile);
  set(values);
  emit said(tr("Sent %1 to the program. A profile's verdicts and inputs need a new run.")
                .arg(counted(std::ssize(values), "value")));
}

void Tuning::findBest() {
  if (!desk_) return;
  searching_.submit(
      Job::Pace::replace,
      [desk = desk_](Job::Context& context) {
        const auto report = [&](size_t done, size_t total, const std::string& /*function*/) {
          context.done = static_cast<int>(done);
          context.total = static_cast<int>(total);
        };
        return replay::tune(desk->recording(), {}, report, context.stop);
      },
      [this](replay::Tuning best) {
        emit said(tr("Found the best settings in %1.").arg(counted(best.replays, "replay")));
        notes_ = std::move(best.notes);
        use(std::move(best.profile), tr("find best"));
      });
}

void Tuning::rerun(Rerun::Purpose purpose, const replay::Variation& variation) {
  const storage::HistoryPtr& recorded = workspace_.scene().recorded;
  if (!recorded) return;
  try {
    emit workspace_.rerunWanted({purpose, launch_settings(*recorded, variation)});
  } catch (const std::exception& error) {
    emit workspace_.problem(tr("The session's profile cannot be read: %1").arg(error.what()));
  }
}

void Tuning::expectVerification(const QString& session) {
  verified_ = {revision_, session};
  verification_.reset();
  emit changed();
}

void Tuning::noteVerification(Verification verification) {
  verification_ = std::move(verification);
  if (verification_->differs) {
    emit workspace_.problem(
        tr("With these settings, the program does not print or end as it does under plain Python. The Tuner "
           "shows the difference."));
  }
  emit changed();
}

void Tuning::takeBaseline() {
  const SessionFollower& other = workspace_.other();
  if (!verification_ || !verification_->isWhole || other.path() != verified_.second || !other.history()) {
    return;
  }
  // A session leaves out the start and the end of the interpreter.
  const double outsideNs =
      verification_->lastJitscopeNs - static_cast<double>(other.history()->info.duration_ns);
  plainDurationNs_ = verification_->pythonNs - outsideNs;
  emit changed();
}

const Verification* Tuning::verification() const {
  return verification_ && verified_.first == revision_ ? &*verification_ : nullptr;
}

bool Tuning::isVerified() const {
  const SessionFollower& other = workspace_.other();
  return verified_ == std::pair(revision_, other.path()) && other.history() && !other.history()->info.live;
}

void Tuning::loadProfile(const QString& path) {
  if (!workspace_.scene().recorded) return;
  try {
    notes_.clear();
    use(storage::read_profile(nativePath(path), decodeJsonText), QFileInfo(path).fileName());
  } catch (const std::exception& error) {
    emit workspace_.problem(QString::fromUtf8(error.what()));
  }
}

void Tuning::exportProfile(const QString& path) {
  const storage::HistoryPtr& recorded = workspace_.scene().recorded;
  if (!recorded) return;
  try {
    // The file dialog has asked about overwriting.
    storage::OutputFile file(nativePath(path), true);
    Profile profile =
        profile_under(*recorded, workspace_.isLive() ? replay::Variation{link_.unconfirmed()} : variation_);
    storage::SessionReader session(nativePath(workspace_.scene().path));
    profile.schedules.merge(storage::read_kept_schedules(session));
    file.write(storage::format_profile(profile));
    file.commit();
    emit exported(QFileInfo(path).absoluteFilePath());
  } catch (const std::exception& error) {
    emit workspace_.problem(QString::fromUtf8(error.what()));
  }
}

}  // namespace jitscope::views
