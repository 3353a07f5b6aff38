#include "views/models/sample_texts.h"

#include <QObject>
#include <algorithm>

#include "storage/read/code_reader.h"
#include "views/models/presentation.h"

namespace jitscope::views {

QString adviceWithoutSamples(const storage::SessionInfo& info) {
  return info.live ? QObject::tr("Waiting for the first samples…")
                   : QObject::tr("This session holds no samples. Run the program again to get them.");
}

QString threadText(const storage::History& history, storage::ThreadKey thread) {
  const QString name = textOf(history.samples.name_of(thread));
  return history.info.processes.size() < 2
             ? name
             : QObject::tr("%1 of %2").arg(name, textOf(history.name_of_process(thread.first)));
}

QString kindsText(const storage::KindTimes& times) {
  auto kinds = storage::all_time_kinds;
  std::ranges::stable_sort(kinds, std::greater(), [&](TimeKind kind) { return times[kind]; });
  QStringList lines;
  for (const TimeKind kind : kinds) {
    if (times[kind] > 0) lines << durationText(times[kind]) + "  " + textOf(storage::title_of(kind));
  }
  return lines.join('\n');
}

QString lineTip(const storage::LineTime& line) {
  constexpr size_t mostCallees = 6;
  QString tip = kindsText(line.times);
  if (!line.callees.empty()) tip += "\n" + QObject::tr("Of which:");
  for (size_t rank = 0; rank < std::min(line.callees.size(), mostCallees); ++rank) {
    tip += "\n" + durationText(line.callees[rank].second) + "  " + textOf(line.callees[rank].first);
  }
  return tip;
}

QString decodeSource(const std::string& bytes) {
  QString text = QString::fromUtf8(QByteArrayView(bytes));
  // Qt would end a line at these, and Python does not.
  return text.replace(QChar::ParagraphSeparator, ' ').replace(QChar::LineSeparator, ' ');
}

QString SourceLines::at(const std::string& file, int line) {
  constexpr int longestLine = 200;
  if (!session_) session_.emplace(nativePath(scene_.path)).expect_recording(scene_.recorded->info);
  const auto [known, isNew] = files_.try_emplace(file);
  if (isNew) {
    const std::string bytes = storage::read_source(*session_, file).value_or(storage::SourceText{}).bytes;
    known->second = decodeSource(bytes).replace("\r\n", "\n").replace('\r', '\n').split('\n');
  }
  return known->second.value(line - 1).trimmed().left(longestLine);
}

}  // namespace jitscope::views
