#pragma once

#include <QStringList>

/// Quoting as in a POSIX shell. Nothing is ever expanded, and no shell is run.
namespace jitscope::desktop {

/// Throws UserError if a quote is left open.
QStringList splitWords(const QString& line);
QString joinWords(const QStringList& words);

}  // namespace jitscope::desktop
