#pragma once

#include <QMainWindow>

#include "views/models/tuning.h"

namespace jitscope::views {
class View;
}

namespace jitscope::desktop {

/// The views as tabs that can be pulled apart, with the settings beside them and the program's output below.
class ViewDocks : public QMainWindow {
  Q_OBJECT

 public:
  /// `tunerActions` get buttons in the Tuner.
  ViewDocks(views::Tuning& tuning, const QList<QAction*>& tunerActions, QWidget* output);

  /// As `--view` takes them, in the order of the tabs.
  static QStringList viewNames();
  /// One of those, "settings" or "output".
  [[nodiscard]] QDockWidget* dock(const QString& name) const;
  /// Brings it to the front, with the keyboard's focus.
  void showDock(const QString& name);
  void showOutput();
  /// Some view that can be seen has yet to show the latest change.
  [[nodiscard]] bool isBehind() const;

  /// A view shares the tabs' room until it is let go, and has no title bar to drag it by.
  void setArrangeable(bool isArrangeable);
  void resetLayout();
  void restoreLayout();
  void saveLayout() const;

 protected:
  /// Floating views go and come with the others.
  void hideEvent(QHideEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  /// The views dock in here, so that they and not the settings take up a larger window.
  QMainWindow* tabs_;

  QList<views::View*> views_;
  QList<QDockWidget*> putAway_;
};

}  // namespace jitscope::desktop
