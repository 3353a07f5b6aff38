#pragma once

#include "engine/settings/settings.h"

namespace jitscope::storage {

/// A setting that comes from a session, spelled as the engine expects it. Throws UserError, as for a damaged
/// session, if it is invalid: the user did not type it.
Assignment stored_setting(const Assignment& stored);

}  // namespace jitscope::storage
