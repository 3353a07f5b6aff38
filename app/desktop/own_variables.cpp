#include "app/desktop/own_variables.h"

#include <QDir>
#include <map>
#include <optional>

namespace jitscope::desktop {
namespace {

std::map<QString, std::optional<QString>> inheritedValues;

}  // namespace

void setOwnVariable(const char* name, const QString& value) {
  inheritedValues.try_emplace(
      name, qEnvironmentVariableIsSet(name) ? std::optional(qEnvironmentVariable(name)) : std::nullopt);
  if (value.isEmpty()) {
    qunsetenv(name);
  } else {
    qputenv(name, QFile::encodeName(value));
  }
}

void setUpBundledLibraries() {
  const QDir folder = QFileInfo(QFileInfo("/proc/self/exe").canonicalFilePath()).dir();
  if (!folder.exists("qt.conf")) return;
  // Desktops, conda and OpenCV point these at the plugins of another Qt.
  for (const char* name :
       {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_PLATFORMTHEME", "QT_STYLE_OVERRIDE"}) {
    setOwnVariable(name, {});
  }
  // The libraries would look for these on the machine that built them.
  setOwnVariable("FONTCONFIG_FILE", folder.filePath("fonts.conf"));
  for (const auto& [name, usual] :
       {std::pair("XKB_CONFIG_ROOT", "/usr/share/X11/xkb"), std::pair("XLOCALEDIR", "/usr/share/X11/locale"),
        std::pair("XCURSOR_PATH", "~/.local/share/icons:~/.icons:/usr/share/icons")}) {
    if (qEnvironmentVariableIsEmpty(name)) setOwnVariable(name, usual);
  }
}

QProcessEnvironment environmentForPrograms() {
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  for (const auto& [name, value] : inheritedValues) {
    environment.remove(name);
    if (value) environment.insert(name, *value);
  }
  return environment;
}

}  // namespace jitscope::desktop
