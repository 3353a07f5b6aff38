#pragma once

#include "engine/replay/variation.h"
#include "storage/analysis/prediction.h"
#include "views/models/scene.h"
#include "views/models/session_follower.h"

namespace jitscope::views {

/// The program again: in place of the open session, or beside it to measure what that cannot tell.
struct Rerun {
  enum class Purpose : uint8_t { again, verify, measure };

  Purpose purpose = Purpose::verify;
  replay::Variation launch;
};

/// What the views share: the session, one selected function, one time range and the playhead.
class Workspace : public QObject {
  Q_OBJECT

 public:
  explicit Workspace(QObject* parent = nullptr);

  SessionFollower& session() { return session_; }
  /// The session that it is compared with.
  SessionFollower& other() { return other_; }
  void open(const QString& path, bool mayAppearLater = false);

  [[nodiscard]] const Scene& scene() const { return scene_; }
  [[nodiscard]] bool isLive() const { return scene_.recorded && scene_.recorded->info.live; }
  /// The change that is being announced is only that a live session has grown.
  [[nodiscard]] bool isGrowing() const { return isGrowing_; }
  [[nodiscard]] int64_t durationNs() const;

  void select(FunctionId function, EntryId entry = 0);
  /// It is kept within the run. A range that reaches the end of a live one moves along with it.
  void setRange(double beginNs, double endNs);
  void showWholeRun();
  [[nodiscard]] bool isZoomed() const { return range_.has_value(); }
  /// With none, the views show the end. The range moves to keep it in sight.
  void setPlayhead(std::optional<int64_t> timeNs);

  /// Null for none.
  void setPrediction(std::shared_ptr<const storage::Prediction> prediction);
  [[nodiscard]] const std::shared_ptr<const storage::Prediction>& prediction() const { return prediction_; }
  void showPrediction(bool shows);

  void showSource(const Target& target);
  /// Zooms to it, with room around.
  void showInTime(const Target& target);

 signals:
  void opened();
  void changed();
  void problem(const QString& message);
  /// A name that `--view` takes.
  void viewWanted(const QString& name);
  void lineWanted(const QString& file, int line);
  void rerunWanted(const jitscope::views::Rerun& rerun);

 private:
  void update();

  SessionFollower session_;
  SessionFollower other_;
  std::shared_ptr<const storage::Prediction> prediction_;
  bool showsPrediction_ = true;
  std::optional<storage::Interval> range_;
  bool followsEnd_ = false;
  bool isGrowing_ = false;
  /// Until people choose, the selection is the costliest function.
  bool hasChosen_ = false;
  Scene scene_;
};

}  // namespace jitscope::views
