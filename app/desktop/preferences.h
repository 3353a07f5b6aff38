#pragma once

#include <QSettings>
#include <QStringList>

/// What the window keeps from one start to the next.
namespace jitscope::desktop {

inline QSettings preferences() { return QSettings("jitscope", "window"); }

/// The newest first, without those that are gone.
QStringList recentSessions();
void noteRecentSession(const QString& path);

/// Until people choose, it is as dark as the desktop.
bool prefersDarkTheme();
void applyTheme(bool isDark);

}  // namespace jitscope::desktop
