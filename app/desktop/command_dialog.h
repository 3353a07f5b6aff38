#pragma once

#include <QDialog>

namespace jitscope::desktop {

/// Shows a command, and is accepted if people want it run. Both delete themselves.
QDialog* confirmingDialog(const QString& title, const QString& explanation, const QString& command,
                          QWidget* parent);
/// Shows a command for people to copy.
QDialog* copyingDialog(const QString& title, const QString& explanation, const QString& command,
                       QWidget* parent);

}  // namespace jitscope::desktop
