#include "storage/record/source_keeper.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "engine/records/source_locations.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t largest_source_bytes = 4 << 20;
/// A function can be handed to the engine only after this, so a file that is older is the one that ran.
const fs::file_time_type engine_loaded = fs::file_time_type::clock::now();

}  // namespace

void SourceKeeper::keep(const std::string& file) {
  if (session_ == nullptr || file.empty() || !seen_.insert(file).second) return;
  const auto [path, cell] = locate_source(file);
  if (cell) {
    session_->run("INSERT OR IGNORE INTO sources VALUES (?, ?, 0)", file, Blob{*cell});
    return;
  }
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > largest_source_bytes) return;
  std::ifstream stream(path, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  if (!stream || text.find('\0') != std::string::npos) return;
  session_->run("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", file, Blob{text},
                fs::last_write_time(path, error) > engine_loaded);
}

}  // namespace jitscope::storage
