#include "app/desktop/preferences.h"

#include <QApplication>
#include <QFileInfo>
#include <QToolTip>

#include "views/models/theme.h"

namespace jitscope::desktop {

QStringList recentSessions() {
  QStringList paths = preferences().value("recent").toStringList();
  paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
  return paths;
}

void noteRecentSession(const QString& path) {
  constexpr qsizetype mostRecent = 20;
  QStringList paths = QStringList{QFileInfo(path).absoluteFilePath()} + recentSessions();
  paths.removeDuplicates();
  preferences().setValue("recent", paths.mid(0, mostRecent));
}

bool prefersDarkTheme() { return preferences().value("dark", views::isDarkTheme()).toBool(); }

void applyTheme(bool isDark) {
  // The one style that follows a palette on every desktop.
  [[maybe_unused]] static const QStyle* const style = QApplication::setStyle("Fusion");
  QApplication::setPalette(views::themePalette(isDark));
  QToolTip::setPalette(views::themePalette(isDark));
}

}  // namespace jitscope::desktop
