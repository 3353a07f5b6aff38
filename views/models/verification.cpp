#include "views/models/verification.h"

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace jitscope::views {

std::optional<Verification> Verification::read(const QString& folder) {
  QFile figures(folder + "/verify.json");
  QFile words(folder + "/verify.txt");
  if (!figures.open(QIODevice::ReadOnly) || !words.open(QIODevice::ReadOnly)) return std::nullopt;
  const QJsonObject json = QJsonDocument::fromJson(figures.readAll()).object();
  const QJsonArray runs = json["jitscope_runs"].toArray();
  if (runs.isEmpty() || words.size() == 0) return std::nullopt;
  return Verification{.folder = folder,
                      .text = QString::fromUtf8(words.readAll()).chopped(1),
                      .pythonNs = json["python_seconds"].toDouble() * 1e9,
                      .jitscopeNs = json["jitscope_seconds"].toDouble() * 1e9,
                      .lastJitscopeNs = runs.last().toDouble() * 1e9,
                      .differs = !json["same_output"].toBool(true) || !json["same_status"].toBool(),
                      .isWhole = json["python_status"].toInt() == 0};
}

}  // namespace jitscope::views
