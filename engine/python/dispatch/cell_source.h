#pragma once

#include <string>
#include <vector>

#include "engine/records/events.h"

namespace jitscope::python {

/// If the "file" is a cell of a notebook or a console, lets recordings find its text.
void offer_cell_source(const std::string& file);
/// The same for each file whose code an entry has inlined.
void offer_cell_sources(const std::vector<GuardNote>& notes);

}  // namespace jitscope::python
