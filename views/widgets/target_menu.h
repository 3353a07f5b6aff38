#pragma once

#include "views/models/workspace.h"

class QMenu;

namespace jitscope::views {

/// The ways from one thing to the same thing in other views.
void addTargetActions(QMenu& menu, Workspace& workspace, const Target& target);

}  // namespace jitscope::views
