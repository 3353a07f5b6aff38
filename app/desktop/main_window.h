#pragma once

#include <QMainWindow>

#include "app/desktop/runner.h"

class QLabel;
class QStackedWidget;

namespace jitscope::views {
class ElidedLabel;
class ReplayBar;
}  // namespace jitscope::views

namespace jitscope::desktop {

class OutputPane;
class SceneBar;
class StartPage;
class ViewDocks;

/// Joins the views to one session, and to the run that is recording it. Its menus are in
/// main_window_menus.cpp.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  /// Takes on the size and layout with which it was last closed, and keeps them again at the next close.
  /// Sessions join the recent ones only after this.
  void rememberLayout();
  void runProgram(const Program& program);
  void openSession(const QString& path);

  views::Workspace& workspace() { return workspace_; }
  views::Tuning& tuning() { return tuning_; }
  /// Nothing is being read or computed for the views.
  [[nodiscard]] bool isIdle() const;
  [[nodiscard]] bool isRecording() const { return runner_.isRunning() || workspace_.isLive(); }
  [[nodiscard]] bool isSettled() const { return isIdle() && !isRecording(); }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  QAction* addCommand(QMenu* menu, const QString& text, const char* name, const QKeySequence& keys,
                      const std::function<void()>& act);
  void buildFileMenu();
  void buildRunMenu();
  /// Gives those that the Tuner has buttons for.
  QList<QAction*> buildTuneMenu();
  void buildViewMenu();
  void buildHelpMenu();
  QWidget* buildProblemStrip();

  QAction* command(const char* name) const;
  /// An empty path if people cancel.
  QString chooseSession(const QString& title);
  /// True unless people would rather let the program go on.
  bool mayStopProgram();
  void requestSession(const QString& path);
  void showStart();
  void showViews(const QString& subject);
  void showProblem(const QString& message);
  void say(const QString& news);
  void follow();

  views::Workspace workspace_;
  views::Tuning tuning_{workspace_};
  Runner runner_{tuning_, this};
  std::map<std::string_view, QAction*> commands_;
  bool remembersLayout_ = false;
  /// The session that was last added to the recent ones.
  QString noted_;

  QStackedWidget* pages_;
  StartPage* start_;
  ViewDocks* docks_ = nullptr;
  SceneBar* sceneBar_ = nullptr;
  views::ReplayBar* replayBar_;
  OutputPane* output_;
  QLabel* problem_;
  views::ElidedLabel* status_;
};

}  // namespace jitscope::desktop
