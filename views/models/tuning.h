#pragma once

#include <QUndoStack>

#include "views/models/live_link.h"
#include "views/models/verification.h"
#include "views/models/workspace.h"

namespace jitscope::views {

class ReplayDesk;

/// The settings that people try. On a live session they act on the program; on a recording, they are a
/// what-if.
class Tuning : public QObject {
  Q_OBJECT

 public:
  explicit Tuning(Workspace& workspace);

  Workspace& workspace() { return workspace_; }
  QUndoStack& undoStack() { return undoStack_; }
  /// Null until a session is open.
  [[nodiscard]] const std::shared_ptr<ReplayDesk>& desk() const { return desk_; }

  /// Empty on a live session.
  [[nodiscard]] const replay::Variation& variation() const { return variation_; }
  [[nodiscard]] bool isVaried() const { return variation_.profile || !variation_.settings.empty(); }
  [[nodiscard]] QString describeVariation() const;
  /// It differs after each change of the variation's profile.
  [[nodiscard]] int profileRevision() const { return profileRevision_; }
  /// What the last search could not decide, while its profile is in use.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  /// The prediction is of an earlier variation.
  [[nodiscard]] bool isPredictionStale() const { return predictedRevision_ != revision_; }
  [[nodiscard]] bool isPredicting() const { return predicting_.running() != nullptr; }

  /// Where new values apply: the selected function or all, and one device or with an empty name all.
  void setScope(bool isOneFunction, const std::string& device);
  [[nodiscard]] bool isForOneFunction() const { return isOneFunction_; }
  /// The setting with its present value in that scope.
  [[nodiscard]] Assignment present(std::string_view setting) const;
  /// What the selected function has instead of that value for all functions, if it has another.
  [[nodiscard]] std::optional<Assignment> exceptionTo(const Assignment& value) const;

  /// Changes that share a `gesture` other than 0 are undone together.
  void set(const std::vector<Assignment>& values, int gesture = 0);
  void reset();
  void command(EntryCommand command) { link_.send(command); }

  void findBest();
  /// Asks for a real run, with the settings that the recorded one ended with, but for `variation`.
  void rerun(Rerun::Purpose purpose, const replay::Variation& variation);
  /// The workspace's other session is a finished run under the present variation.
  [[nodiscard]] bool isVerified() const;
  /// Before such a run starts, and once it has left its figures.
  void expectVerification(const QString& session);
  void noteVerification(Verification verification);
  /// Null unless the present variation has one.
  [[nodiscard]] const Verification* verification() const;
  /// How long a recording of plain Python would have been, if a verification of this session has told.
  [[nodiscard]] std::optional<double> plainDurationNs() const { return plainDurationNs_; }

  void loadProfile(const QString& path);
  void exportProfile(const QString& path);

 signals:
  void changed();
  void said(const QString& news);
  void exported(const QString& path);

 private:
  void follow();
  void takeBaseline();
  void use(Profile profile, const QString& label);
  void push(const QString& label, replay::Variation variation, int gesture);
  void vary(const replay::Variation& variation);
  [[nodiscard]] Assignment inForce(Assignment place) const;

  Workspace& workspace_;
  LiveLink link_{workspace_};
  QUndoStack undoStack_;
  replay::Variation variation_;
  std::vector<std::string> notes_;
  std::shared_ptr<ReplayDesk> desk_;
  bool wasLive_ = false;
  bool isOneFunction_ = false;
  std::string device_;
  int revision_ = 0;
  int predictedRevision_ = 0;
  int profileRevision_ = 0;
  /// The revision and the session of the latest verification.
  std::pair<int, QString> verified_;
  std::optional<Verification> verification_;
  std::optional<double> plainDurationNs_;
  Job predicting_{tr("Replaying")};
  Job searching_{tr("Searching for the best settings")};
};

}  // namespace jitscope::views
