#pragma once

#include <QString>
#include <filesystem>
#include <optional>
#include <string_view>

/// How values read, in every view.
namespace jitscope::views {

inline QString textOf(std::string_view text) { return QString::fromUtf8(QByteArrayView(text)); }
std::filesystem::path nativePath(const QString& path);
QString pathText(const std::string& path);

/// These give a dash for what is unknown.
QString countText(int64_t count);
QString durationText(std::optional<double> nanoseconds);
QString percentText(std::optional<double> share);
QString ratioText(std::optional<double> ratio);
/// "1 call", "2 calls". With no `plural`, it adds an s.
QString counted(int64_t count, const QString& singular, const QString& plural = {});
/// A time since the start, with the digits that tell steps of `stepNs` apart.
QString momentText(double timeNs, double stepNs = 1e6);
/// "model.py:41"
QString placeText(const std::string& file, int64_t line);

std::optional<double> inNanoseconds(std::optional<double> seconds);

/// Qt guesses whether a tooltip is markup, and reads an ampersand in a menu. These show the text as it is.
QString plainTip(const QString& text);
QString plainMenuText(QString text);

/// A storage::TextDecoder.
std::optional<std::string> decodeJsonText(const std::string& bytes);

}  // namespace jitscope::views
