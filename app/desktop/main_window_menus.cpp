#include <QActionGroup>
#include <QDockWidget>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>

#include "app/desktop/main_window.h"
#include "app/desktop/preferences.h"
#include "app/desktop/scene_bar.h"
#include "app/desktop/view_docks.h"
#include "views/models/presentation.h"
#include "views/models/theme.h"
#include "views/widgets/icons.h"

namespace jitscope::desktop {

using views::Glyph;
using views::iconOf;

QAction* MainWindow::addCommand(QMenu* menu, const QString& text, const char* name, const QKeySequence& keys,
                                const std::function<void()>& act) {
  QAction* action = menu->addAction(text, keys, this, act);
  action->setObjectName(name);
  // A view that floats is a window of its own.
  action->setShortcutContext(Qt::ApplicationShortcut);
  if (*name != '\0') commands_[name] = action;
  return action;
}

QAction* MainWindow::command(const char* name) const { return commands_.at(name); }

void MainWindow::buildFileMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&File"));
  QAction* start =
      addCommand(menu, tr("&Profile a script…"), "new", QKeySequence::New, [this] { showStart(); });
  start->setIcon(iconOf(Glyph::home));
  start->setIconText(tr("Start"));
  start->setToolTip(tr("Profile a script, or choose an example or a recent session"));
  QAction* open =
      addCommand(menu, tr("&Open a session…"), "open", QKeySequence::Open, [this] { requestSession({}); });
  open->setIcon(iconOf(Glyph::open));
  open->setIconText(tr("Open"));
  QMenu* recent = menu->addMenu(tr("Open &recent"));
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path : recentSessions()) {
      recent->addAction(views::plainMenuText(QFileInfo(path).fileName()), this,
                        [this, path] { requestSession(path); });
    }
    if (recent->isEmpty()) recent->addAction(tr("None yet"))->setEnabled(false);
  });
  addCommand(menu, tr("&Compare with…"), "compare_with", QKeySequence("Ctrl+Shift+O"), [this] {
    const QString path = chooseSession(tr("Compare with"));
    if (path.isEmpty()) return;
    workspace_.other().open(path);
    emit workspace_.viewWanted("compare");
  });
  menu->addSeparator();
  addCommand(menu, tr("&Quit"), "quit", QKeySequence("Ctrl+Q"), [this] { close(); });
}

void MainWindow::buildRunMenu() {
  QMenu* menu = menuBar()->addMenu(tr("R&un"));
  QAction* again =
      addCommand(menu, tr("&Run again"), "run_again", QKeySequence("F5"), [this] { runner_.runAgain(); });
  again->setIcon(iconOf(Glyph::again));
  again->setToolTip(tr("Run the program again, with the settings as they stand (F5)"));
  QAction* stop = addCommand(menu, tr("&Stop"), "stop", QKeySequence("Shift+F5"), [this] { runner_.stop(); });
  stop->setIcon(iconOf(Glyph::stop));
  stop->setToolTip(tr("Interrupt the program as Ctrl+C would, and kill it if that does not help (Shift+F5)"));
}

QList<QAction*> MainWindow::buildTuneMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&Tune"));
  QList<QAction*> buttons;
  const auto add = [&](const QString& text, const char* name, const QKeySequence& keys, const QString& tip,
                       const std::function<void()>& act) {
    QAction* action = buttons.emplace_back(addCommand(menu, text, name, keys, act));
    action->setToolTip(keys.isEmpty() ? tip : QString("%1 (%2)").arg(tip, keys.toString()));
    return action;
  };
  add(tr("Find &best"), "find_best", QKeySequence("Ctrl+B"),
      tr("Search each function's settings by replaying the finished recording"),
      [this] { tuning_.findBest(); });
  add(tr("&Verify"), "verify", QKeySequence("Ctrl+R"),
      tr("Run the program under plain Python and with these settings, and compare times and output"),
      [this] { tuning_.rerun(views::Rerun::Purpose::verify, tuning_.variation()); });
  menu->addSeparator();
  QUndoStack* changes = &tuning_.undoStack();
  QAction* undo = add(tr("&Undo"), "undo", QKeySequence::Undo,
                      tr("Take back the last change of the settings"), [changes] { changes->undo(); });
  QAction* redo = add(tr("&Redo"), "redo", QKeySequence("Ctrl+Shift+Z"), tr("Make that change again"),
                      [changes] { changes->redo(); });
  for (QAction* action : {undo, redo}) action->setEnabled(false);
  connect(changes, &QUndoStack::canUndoChanged, undo, &QAction::setEnabled);
  connect(changes, &QUndoStack::canRedoChanged, redo, &QAction::setEnabled);
  add(tr("Re&set"), "reset", {}, tr("Go back to the recorded settings"), [this] { tuning_.reset(); });
  menu->addSeparator();
  const QString filter = tr("Profiles (*.json);;All files (*)");
  add(tr("&Load a profile…"), "load_profile", QKeySequence("Ctrl+L"), tr("Try a profile's settings"),
      [this, filter] {
        const QString path = QFileDialog::getOpenFileName(this, tr("Load a profile"), {}, filter);
        if (!path.isEmpty()) tuning_.loadProfile(path);
      });
  add(tr("&Export a profile…"), "export_profile", QKeySequence("Ctrl+E"),
      tr("Write these settings as a profile for later runs"), [this, filter] {
        const QString path = QFileDialog::getSaveFileName(this, tr("Export a profile"), "tuned.json", filter);
        if (!path.isEmpty()) tuning_.exportProfile(path);
      });
  return buttons;
}

void MainWindow::buildViewMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&View"));
  const QMap<QString, QString> letters{{"flame", "G"}, {"memory", "M"}, {"devices", "D"}, {"settings", ","}};
  int number = 0;
  for (const QString& name : ViewDocks::viewNames() + QStringList{"settings"}) {
    const QString keys = "Ctrl+" + (letters.contains(name) ? letters[name] : QString::number(++number));
    addCommand(menu, docks_->dock(name)->windowTitle(), "", QKeySequence(keys),
               [this, name] { emit workspace_.viewWanted(name); });
  }
  QAction* output = docks_->dock("output")->toggleViewAction();
  output->setShortcut(QKeySequence("Ctrl+0"));
  menu->addAction(output);
  menu->addSeparator();
  addCommand(menu, tr("Choose the &function"), "choose_function", QKeySequence("Ctrl+K"),
             [this] { sceneBar_->chooseFunction(); });
  addCommand(menu, tr("&Search"), "find", QKeySequence::Find, [this] {
    const bool isInFlame = !docks_->dock("flame")->widget()->visibleRegion().isEmpty();
    emit workspace_.viewWanted(isInFlame ? "flame" : "summary");
    findChild<QLineEdit*>(isInFlame ? "flame_search" : "search")->setFocus(Qt::ShortcutFocusReason);
  });
  QAction* whole = addCommand(menu, tr("Show the &whole run"), "whole_run", QKeySequence("Ctrl+Home"),
                              [this] { workspace_.showWholeRun(); });
  whole->setIcon(iconOf(Glyph::whole));
  whole->setToolTip(tr("Every view covers only this much. Click to show the whole run (Ctrl+Home)"));
  menu->addSeparator();
  QAction* arrange = addCommand(menu, tr("&Arrange the views"), "arrange", {},
                                [this] { docks_->setArrangeable(command("arrange")->isChecked()); });
  arrange->setCheckable(true);
  arrange->setStatusTip(tr("Give each view a title bar, to drag it beside another or out of the window"));
  addCommand(menu, tr("&Reset the layout"), "reset_layout", {}, [this] { docks_->resetLayout(); });
  QAction* dark = addCommand(menu, tr("&Dark theme"), "dark", {}, [this] {
    preferences().setValue("dark", command("dark")->isChecked());
    applyTheme(command("dark")->isChecked());
  });
  dark->setCheckable(true);
  dark->setChecked(views::isDarkTheme());
}

void MainWindow::buildHelpMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&Help"));
  addCommand(menu, tr("&Mouse and keys"), "help", QKeySequence::HelpContents, [this] {
    QMessageBox::information(
        this, tr("Mouse and keys"),
        tr("In any plot:\n    wheel, W and S zoom; drag, A and D move; Home shows all\n    the context menu "
           "saves it as PNG or PDF\n\n"
           "Along time:\n    Shift and drag zooms to a stretch; the ruler moves the playhead\n    a click "
           "selects, and a double click shows the source line\n\n"
           "In any table:\n    Enter or a double click shows the source line; Ctrl+C copies\n\n"
           "Ctrl+1 to Ctrl+9 and Ctrl+D open the views, and Ctrl+Comma goes to the settings."));
  });
  addCommand(menu, tr("&About jitscope"), "about", {}, [this] {
    QMessageBox::about(
        this, tr("About jitscope"),
        tr("jitscope %1, a profiler and tuner for NumPy programs.\n\nThe window is free software under "
           "GPL-3.0-or-later, and the engine under Apache-2.0. It uses Qt.")
            .arg(JITSCOPE_VERSION));
  });
}

}  // namespace jitscope::desktop
