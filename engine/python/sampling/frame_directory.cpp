#include "engine/python/sampling/frame_directory.h"

#include <dlfcn.h>

#include <filesystem>
#include <ranges>

#include "engine/core/fork.h"
#include "engine/settings/scopes.h"

namespace jitscope::python {
namespace {

/// The package may run from a build tree, where nothing in its path says that it is installed.
const std::string& own_folder() {
  static const auto* const folder = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&own_folder), &library);
    return new std::string(std::filesystem::path(library.dli_fname).parent_path() / "");
  }();
  return *folder;
}

/// A fork must not find the sampler's thread in the middle of making them.
[[maybe_unused]] const FrameDirectory& directory_made_at_load = FrameDirectory::shared();
[[maybe_unused]] const std::string& folder_found_at_load = own_folder();

}  // namespace

FrameDirectory& FrameDirectory::shared() {
  static FrameDirectory* const directory = [] {
    const auto unlock = [] { shared().mutex_.unlock(); };
    on_fork(ForkStage::frame_directory, {[] { shared().mutex_.lock(); }, unlock, unlock});
    return new FrameDirectory;
  }();
  return *directory;
}

void FrameDirectory::note_user_file(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  user_files_.insert(file);
}

bool FrameDirectory::is_own_file(const std::string& file) {
  return file.starts_with(own_folder()) && file.find('/', own_folder().size()) == std::string::npos;
}

void FrameDirectory::note_library_folder(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  library_folders_.insert(std::filesystem::path(folder) / "");
}

std::optional<size_t> FrameDirectory::start_of_package(const std::string& file) const {
  constexpr std::string_view frozen = "<frozen ";
  constexpr std::string_view packages = "-packages/";
  if (file.starts_with(frozen)) return frozen.size();
  if (const size_t found = file.rfind(packages); found != std::string::npos) return found + packages.size();
  if (is_own_file(file)) return file.rfind('/', own_folder().size() - 2) + 1;
  for (const std::string& folder : std::views::reverse(library_folders_)) {
    if (file.starts_with(folder)) return folder.size();
  }
  return std::nullopt;
}

StackFrame FrameDirectory::frame_of(std::string name, const std::string& file, int first_line) {
  StackFrame frame{StackFrame::Role::user, std::move(name), file, first_line, first_line};
  const std::scoped_lock lock(mutex_);
  if (user_files_.contains(file)) return frame;
  const std::optional<size_t> start = start_of_package(file);
  if (start) frame.package = file.substr(*start, file.find_first_of("/.>", *start) - *start);
  // Such as the methods that `dataclass` writes. Shells name their cells in the same way.
  const bool is_generated = file.starts_with('<') && !file.starts_with("<ipython-input") &&
                            !file.starts_with("<python-input") && !file.starts_with("<stdin");
  if (start || is_generated) frame.role = StackFrame::Role::library;
  return frame;
}

void FrameDirectory::add_function(FunctionId id, const FunctionInfo& info, int first_line) {
  if (info.file.empty()) return;
  // A lambda's name ends in its line here, but not in its frames.
  const std::string_view name = function_around(info.name);
  StackFrame frame = frame_of(std::string(name.substr(0, name.find(':'))), info.file, first_line);
  frame.line = info.line;
  const std::scoped_lock lock(mutex_);
  functions_[id] = std::move(frame);
}

void FrameDirectory::remove_function(FunctionId id) {
  const std::scoped_lock lock(mutex_);
  functions_.erase(id);
}

std::optional<StackFrame> FrameDirectory::function(FunctionId id) {
  const std::scoped_lock lock(mutex_);
  const auto found = functions_.find(id);
  return found == functions_.end() ? std::nullopt : std::optional(found->second);
}

uint32_t FrameDirectory::add_graph(std::shared_ptr<GraphMap> map) {
  const std::scoped_lock lock(mutex_);
  graphs_[++graphs_added_] = std::move(map);
  return graphs_added_;
}

void FrameDirectory::remove_graph(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  graphs_.erase(id);
}

std::shared_ptr<GraphMap> FrameDirectory::graph(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = graphs_.find(id);
  return found == graphs_.end() ? nullptr : found->second;
}

}  // namespace jitscope::python
