#pragma once

#include <span>
#include <string>
#include <string_view>

#include "storage/export/output_file.h"
#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// What `export_csv` can write.
std::vector<std::string> csv_tables();
void export_csv(SessionReader& session, std::string_view table, OutputFile& file);
/// Quoted where need be, and marked so that a spreadsheet takes it for neither a formula nor a number.
std::string csv_text(std::string_view text);

/// In the Trace Event format, which Perfetto loads.
void export_trace(SessionReader& session, OutputFile& file);
/// The samples, with a profile for each thread.
void export_speedscope(SessionReader& session, OutputFile& file);

}  // namespace jitscope::storage
