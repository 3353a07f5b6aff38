#pragma once

#include <vector>

#include "engine/replay/variation.h"
#include "storage/read/history.h"

/// What a session's settings come to once a variation is laid over them.
namespace jitscope::views {

/// At that time, for a function (null for those with no values of their own) on a device (empty for its own).
Settings settings_under(const storage::History& recorded, const replay::Variation& variation, int64_t time_ns,
                        const storage::FunctionHistory* function, const std::string& device);

/// What a new run needs in order to start with those that the session ended with. The program will make its
/// own changes again.
replay::Variation launch_settings(const storage::History& recorded, const replay::Variation& variation);

/// The settings with which the session ended, under the variation, as one profile.
Profile profile_under(const storage::History& recorded, const replay::Variation& variation);

}  // namespace jitscope::views
