#include "views/models/presentation.h"

#include <QFile>
#include <QLocale>
#include <QStringDecoder>
#include <algorithm>
#include <cmath>

#include "engine/core/clock.h"

namespace jitscope::views {
namespace {

QString unknownText() { return QStringLiteral("–"); }

}  // namespace

std::filesystem::path nativePath(const QString& path) { return QFile::encodeName(path).toStdString(); }

QString pathText(const std::string& path) { return QFile::decodeName(path.c_str()); }

QString countText(int64_t count) { return QLocale(QLocale::English).toString(qlonglong{count}); }

QString durationText(std::optional<double> nanoseconds) {
  if (!nanoseconds) return unknownText();
  if (*nanoseconds == 0) return "0";
  return (*nanoseconds < 0 ? "−" : "") + textOf(format_duration(std::abs(*nanoseconds) / 1e9));
}

QString percentText(std::optional<double> share) {
  if (!share) return unknownText();
  // Rounding must not hide a few misses among many hits.
  const bool isNearlyAll = *share > 0.999 && *share < 1;
  return QString::number(isNearlyAll ? 99.9 : *share * 100, 'f', 1) + "%";
}

QString ratioText(std::optional<double> ratio) {
  return ratio ? QString::number(*ratio, 'f', 2) + "×" : unknownText();
}

QString counted(int64_t count, const QString& singular, const QString& plural) {
  if (count == 1) return "1 " + singular;
  return countText(count) + " " + (plural.isEmpty() ? singular + "s" : plural);
}

QString momentText(double timeNs, double stepNs) {
  const int decimals =
      std::clamp(9 - static_cast<int>(std::floor(std::log10(std::max(1.0, stepNs)) + 1e-6)), 0, 9);
  return QString::number(timeNs / 1e9, 'f', decimals) + " s";
}

QString placeText(const std::string& file, int64_t line) {
  if (file.empty() || line <= 0) return unknownText();
  return pathText(file).section('/', -1) + ":" + QString::number(line);
}

std::optional<double> inNanoseconds(std::optional<double> seconds) {
  return seconds ? std::optional(*seconds * 1e9) : std::nullopt;
}

QString plainTip(const QString& text) {
  constexpr qsizetype longestUnwrapped = 100;
  if (text.isEmpty()) return {};
  const bool wraps = std::ranges::any_of(text.split('\n'),
                                         [](const QString& line) { return line.size() > longestUnwrapped; });
  return QString("<p style='white-space:%1'>%2</p>")
      .arg(wraps ? "pre-wrap" : "pre", text.left(4000).toHtmlEscaped());
}

QString plainMenuText(QString text) { return text.replace('&', "&&"); }

std::optional<std::string> decodeJsonText(const std::string& bytes) {
  const QByteArrayView raw(bytes);
  QStringDecoder decoder(QStringConverter::encodingForData(raw, u'{').value_or(QStringConverter::Utf8));
  const QString text = decoder(raw);
  return decoder.hasError() ? std::nullopt : std::optional(text.toStdString());
}

}  // namespace jitscope::views
