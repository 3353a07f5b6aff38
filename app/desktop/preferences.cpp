#include "app/desktop/preferences.h"

#include <QApplication>
#include <QFileInfo>
#include <QProxyStyle>
#include <QToolTip>
#include <mutex>

#include "views/models/theme.h"

namespace jitscope::desktop {
namespace {

/// Fusion is the one style that follows a palette on every desktop. Its tables would let a number at the
/// right of one column run into the text of the next.
class RoomyStyle : public QProxyStyle {
 public:
  RoomyStyle() : QProxyStyle("Fusion") {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
    if (metric == PM_HeaderMargin) return 6;
    if (metric == PM_FocusFrameHMargin && widget != nullptr && widget->inherits("QTableView")) return 5;
    return QProxyStyle::pixelMetric(metric, option, widget);
  }
};

}  // namespace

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
  static std::once_flag styled;
  std::call_once(styled, [] { QApplication::setStyle(new RoomyStyle); });
  QApplication::setPalette(views::themePalette(isDark));
  QToolTip::setPalette(views::themePalette(isDark));
}

}  // namespace jitscope::desktop
