#include "app/desktop/view_docks.h"

#include <QDockWidget>
#include <QHideEvent>
#include <QSplitter>
#include <QTabWidget>

#include "app/desktop/device_probe.h"
#include "app/desktop/preferences.h"
#include "views/pages/cache_page.h"
#include "views/pages/compare_page.h"
#include "views/pages/devices_page.h"
#include "views/pages/flame_page.h"
#include "views/pages/guards_page.h"
#include "views/pages/memory_page.h"
#include "views/pages/ops_page.h"
#include "views/pages/settings_panel.h"
#include "views/pages/source_page.h"
#include "views/pages/summary_page.h"
#include "views/pages/timeline_page.h"
#include "views/pages/timings_page.h"
#include "views/pages/tuner_page.h"

namespace jitscope::desktop {
namespace {

/// Raise it when a dock is added, so that an older layout does not hide that.
constexpr int layoutVersion = 4;

QDockWidget* dockFor(const QString& name, QWidget* content, QMainWindow* area) {
  auto* frame = new QDockWidget(content->windowTitle(), area);
  frame->setObjectName(name + "_dock");
  frame->setWidget(content);
  return frame;
}

}  // namespace

QStringList ViewDocks::viewNames() {
  return {"summary", "flame",  "memory", "timings", "timeline", "guards",
          "cache",   "source", "tuner",  "compare", "ops",      "devices"};
}

ViewDocks::ViewDocks(views::Tuning& tuning, const QList<QAction*>& tunerActions, QWidget* output)
    : tabs_(new QMainWindow) {
  for (QMainWindow* area : QList<QMainWindow*>{this, tabs_}) {
    area->setWindowFlags(Qt::Widget);
    area->setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    area->setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    area->setDocumentMode(true);
  }
  setCentralWidget(tabs_);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  views::Workspace& workspace = tuning.workspace();
  views_ = {new views::SummaryPage(tuning),
            new views::FlamePage(workspace),
            new views::MemoryPage(workspace),
            new views::TimingsPage(tuning),
            new views::TimelinePage(workspace),
            new views::GuardsPage(workspace),
            new views::CachePage(tuning),
            new views::SourcePage(workspace),
            new views::TunerPage(tuning, tunerActions),
            new views::ComparePage(workspace),
            new views::OpsPage(workspace),
            new views::DevicesPage(workspace, probeDevices)};
  for (int position = 0; position < views_.size(); ++position) {
    connect(dockFor(viewNames()[position], views_[position], tabs_), &QDockWidget::visibilityChanged,
            views_[position], &views::View::setExposed);
  }
  dockFor("settings", new views::SettingsPanel(tuning), this);
  dockFor("output", output, this);
  connect(&workspace, &views::Workspace::viewWanted, this, &ViewDocks::showDock);
  setArrangeable(false);
  resetLayout();
}

QDockWidget* ViewDocks::dock(const QString& name) const { return findChild<QDockWidget*>(name + "_dock"); }

void ViewDocks::showDock(const QString& name) {
  QDockWidget* frame = dock(name);
  frame->show();
  frame->raise();
  frame->widget()->setFocus();
}

void ViewDocks::showOutput() {
  QDockWidget* output = dock("output");
  if (!output->isHidden()) return;
  output->show();
  resizeDocks({output}, {fontMetrics().height() * 6}, Qt::Vertical);
}

bool ViewDocks::isBehind() const { return std::ranges::any_of(views_, &views::View::isBehind); }

void ViewDocks::setArrangeable(bool isArrangeable) {
  for (const QString& name : viewNames()) {
    QDockWidget* frame = dock(name);
    const QWidget* before = frame->titleBarWidget();
    const bool isBare = !isArrangeable && !frame->isFloating();
    frame->setTitleBarWidget(isBare ? new QWidget : nullptr);
    delete before;
  }
}

void ViewDocks::resetLayout() {
  for (QDockWidget* frame : findChildren<QDockWidget*>()) {
    // Or they would be stacked for a moment, and make the window taller.
    frame->hide();
    frame->setFloating(false);
  }
  addDockWidget(Qt::RightDockWidgetArea, dock("settings"));
  addDockWidget(Qt::BottomDockWidgetArea, dock("output"));
  QDockWidget* first = dock("summary");
  for (const QString& name : viewNames()) {
    tabs_->addDockWidget(Qt::LeftDockWidgetArea, dock(name));
    if (dock(name) != first) tabs_->tabifyDockWidget(first, dock(name));
  }
  for (QDockWidget* frame : findChildren<QDockWidget*>()) frame->setVisible(frame != dock("output"));
  first->raise();
}

void ViewDocks::hideEvent(QHideEvent* event) {
  for (QDockWidget* frame : findChildren<QDockWidget*>()) {
    if (event->spontaneous() || !frame->isFloating() || !frame->isVisible()) continue;
    putAway_ << frame;
    frame->hide();
  }
}

void ViewDocks::showEvent(QShowEvent* /*event*/) {
  for (QDockWidget* frame : std::exchange(putAway_, {})) frame->show();
}

void ViewDocks::restoreLayout() {
  restoreState(preferences().value("docks").toByteArray(), layoutVersion);
  tabs_->restoreState(preferences().value("views").toByteArray(), layoutVersion);
  for (QSplitter* splitter : findChildren<QSplitter*>()) {
    splitter->restoreState(preferences().value("splits/" + splitter->objectName()).toByteArray());
  }
  setArrangeable(false);
}

void ViewDocks::saveLayout() const {
  QSettings kept = preferences();
  kept.setValue("docks", saveState(layoutVersion));
  kept.setValue("views", tabs_->saveState(layoutVersion));
  for (const QSplitter* splitter : findChildren<QSplitter*>()) {
    kept.setValue("splits/" + splitter->objectName(), splitter->saveState());
  }
}

}  // namespace jitscope::desktop
