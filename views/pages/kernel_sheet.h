#pragma once

#include <QString>

#include "storage/read/code_reader.h"

namespace jitscope::views {

enum class CodeForm : uint8_t { loops, native };

/// Each task of a graph with its time, its speed, the schedules that it tried, and its code. `hardware` is
/// what recorded it. If that is this machine, the first call measures what the machine can reach, so keep it
/// off the GUI thread.
QString kernelSheet(const storage::GraphPart& graph, CodeForm form, const std::string& hardware);

}  // namespace jitscope::views
