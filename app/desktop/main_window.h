#pragma once

#include <QMainWindow>
#include <memory>

#include "app/desktop/program_run.h"
#include "views/models/session_follower.h"

class QLabel;
class QSplitter;

namespace jitscope::views {
class FunctionDetails;
class FunctionTable;
class TimingPlot;
class TuningPanel;
}  // namespace jitscope::views

namespace jitscope::desktop {

class OutputPane;

/// A Python file, by its suffix or its first line. Anything else is taken for a session.
bool isScript(const QString& path);

/// Joins the views to one session, and to the run that is recording it.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  void runScript(const Program& program);
  void openSession(const QString& path);
  /// Gives the room to the table ("summary") or the plot ("timings"). False for any other name.
  bool focusView(const QString& name);

  [[nodiscard]] const QString& sessionPath() const { return follower_.path(); }

 signals:
  /// The views show all that there will be: the run has ended, or the session is not live.
  void settled();

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void buildViews();
  void buildActions();
  void chooseScript();
  void chooseSession();
  void startOver(const QString& subject);
  void present(const views::SessionSnapshot& snapshot);
  void onRunEnded(const QString& how, bool failed);
  void showProblem(const QString& message);

  views::SessionFollower follower_;
  std::unique_ptr<ProgramRun> run_;
  Program program_;
  /// What became of the run, for the status line.
  QString ending_;

  QSplitter* splitter_;
  views::FunctionTable* table_;
  views::TimingPlot* plot_;
  views::TuningPanel* tuning_;
  views::FunctionDetails* details_;
  OutputPane* output_;
  QDockWidget* outputDock_ = nullptr;
  QLabel* problem_;
  QLabel* status_;
  QLabel* file_;
  QAction* runAgain_ = nullptr;
  QAction* stop_ = nullptr;
};

}  // namespace jitscope::desktop
