#pragma once

#include <QProcessEnvironment>

/// Environment variables that steer the window's Qt. The programs that it starts must not see them, since
/// they may have a Qt of their own.
namespace jitscope::desktop {

/// An empty value removes it. Call this before Qt starts.
void setOwnVariable(const char* name, const QString& value);
/// If the window came with libraries of its own, as in a wheel, tells them where their files are.
void setUpBundledLibraries();
/// The environment as it would be without those variables.
QProcessEnvironment environmentForPrograms();

}  // namespace jitscope::desktop
