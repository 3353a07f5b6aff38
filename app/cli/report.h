#pragma once

#include <string>

#include "storage/session_reader.h"

namespace jitscope::cli {

std::string report_as_text(storage::SessionReader& session);
std::string report_as_json(storage::SessionReader& session);

}  // namespace jitscope::cli
