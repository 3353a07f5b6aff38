#pragma once

#include <string>

#include "app/cli/json_output.h"
#include "storage/analysis/review.h"
#include "storage/read/samples.h"

/// What `report` says of the samples.
namespace jitscope::cli {

/// Whether jitscope cost time, where the time went, the hottest lines, and memory.
std::string time_as_text(storage::SessionReader& session, const storage::Samples& samples,
                         const storage::Review& review);
void add_time(Json& report, storage::SessionReader& session, const storage::Samples& samples,
              const storage::Review& review);

}  // namespace jitscope::cli
