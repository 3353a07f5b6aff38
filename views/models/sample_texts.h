#pragma once

#include <QString>
#include <QStringList>
#include <map>
#include <optional>

#include "storage/analysis/time_use.h"
#include "views/models/scene.h"

/// How samples read, in every view.
namespace jitscope::views {

/// Why a session has no samples to show.
QString adviceWithoutSamples(const storage::SessionInfo& info);
/// With its process, if there are several.
QString threadText(const storage::History& history, storage::ThreadKey thread);
/// A line for each kind that has time, the largest first.
QString kindsText(const storage::KindTimes& times);
/// Its kinds, and what it called.
QString lineTip(const storage::LineTime& line);

/// Python reads a source as UTF-8 unless it says otherwise.
QString decodeSource(const std::string& bytes);

/// Lines of the session's copies of the source. It opens the session at its first use.
class SourceLines {
 public:
  explicit SourceLines(const Scene& scene) : scene_(scene) {}

  /// Without its indentation. Empty if the session has no copy.
  QString at(const std::string& file, int line);

 private:
  const Scene& scene_;
  std::optional<storage::SessionReader> session_;
  std::map<std::string, QStringList> files_;
};

}  // namespace jitscope::views
