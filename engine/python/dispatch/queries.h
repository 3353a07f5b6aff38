#pragma once

#include <string>

#include "engine/python/dispatch/unit.h"

/// What the Python package can ask of units.
namespace jitscope::python {

/// These first take in the compiles that have ended.
FunctionStats stats_of(Unit& unit);
/// Its entries, guards, graphs and kernels, and why it ran in CPython.
std::string explain(Unit& unit);

/// Brings every unit's compiles, guard failures, side exits and ops up to date in the recording.
void report_all_totals();

}  // namespace jitscope::python
