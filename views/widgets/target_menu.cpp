#include "views/widgets/target_menu.h"

#include <QMenu>

namespace jitscope::views {

void addTargetActions(QMenu& menu, Workspace& workspace, const Target& target) {
  if (target.function == 0 && target.file.empty()) return;
  const auto addView = [&](const QString& text, const QString& view) {
    menu.addAction(text, &workspace, [&workspace, target, view] {
      workspace.select(target.function, target.entry);
      if (view == "timeline") workspace.showInTime(target);
      emit workspace.viewWanted(view);
    });
  };
  menu.setDefaultAction(menu.addAction(QMenu::tr("Show the &source line"), &workspace,
                                       [&workspace, target] { workspace.showSource(target); }));
  if (target.function != 0) {
    addView(QMenu::tr("Show its &timings"), "timings");
    addView(QMenu::tr("Show its &guards"), "guards");
  }
  if (target.when) {
    addView(QMenu::tr("&Zoom to it in the timeline"), "timeline");
    menu.addAction(QMenu::tr("&Replay from here"), &workspace,
                   [&workspace, target] { workspace.setPlayhead(target.when->begin_ns); });
  }
  menu.addSeparator();
}

}  // namespace jitscope::views
