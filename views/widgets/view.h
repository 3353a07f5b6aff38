#pragma once

#include <QWidget>

#include "views/models/workspace.h"

class QLabel;
class QStackedLayout;

namespace jitscope::views {

/// A page that follows the workspace while it can be seen, and does its sums off the GUI thread.
class View : public QWidget {
  Q_OBJECT

 public:
  View(Workspace& workspace, const QString& title);

  /// Qt counts a dock behind another tab as visible, so the window says when this is so.
  void setExposed(bool isExposed);
  /// It has yet to show the latest change.
  [[nodiscard]] bool isBehind() const { return isExposed_ && (isStale_ || job_.running() != nullptr); }

 protected:
  /// The scene has a history and a selected function, as far as it needs them.
  virtual void refresh(const Scene& scene) = 0;
  [[nodiscard]] virtual bool needsFunction() const { return true; }
  [[nodiscard]] virtual bool needsSession() const { return true; }

  Workspace& workspace() { return workspace_; }
  void setBody(QWidget* body);
  /// Computes nothing. The advice, if there is any, stands in place of the body until the next result.
  void giveUp(const QString& advice);
  void refreshSoon();

  /// `work(scene, stop)` runs on another thread, and `present(scene, result)` on this one.
  template <class Work, class Present>
  void compute(const Work& work, const Present& present) {
    const Scene& scene = workspace_.scene();
    const auto subject = std::pair(scene.path, scene.function);
    job_.submit(
        std::exchange(subject_, subject) == subject ? Job::Pace::follow : Job::Pace::replace,
        [scene, work](Job::Context& context) { return work(scene, context.stop); },
        [this, scene, present](auto result) {
          showEmpty({});
          present(scene, std::move(result));
        });
  }

  void changeEvent(QEvent* event) override;

 private:
  void showEmpty(const QString& advice);
  void refreshNow();

  Workspace& workspace_;
  QStackedLayout* stack_;
  QLabel* advice_;
  Job job_;
  std::pair<QString, FunctionId> subject_;
  bool isExposed_ = false;
  bool isStale_ = true;
  QTimer refreshTimer_;
};

}  // namespace jitscope::views
