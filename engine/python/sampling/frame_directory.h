#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "engine/records/function_info.h"
#include "engine/records/ids.h"
#include "engine/records/stacks.h"

namespace jitscope::python {

class GraphMap;

/// What the engine has told the sampler, so that it can name what it finds. Any thread may use it.
class FrameDirectory {
 public:
  static FrameDirectory& shared();

  /// It is the program's own code, even if it is installed or is no file.
  void note_user_file(const std::string& file);
  /// Whether it is one of the Python package's.
  static bool is_own_file(const std::string& file);
  /// What lies in it is installed, even if its name does not say so.
  void note_library_folder(const std::string& folder);
  /// At its first line, with the role and the package that its file gives it.
  StackFrame frame_of(std::string name, const std::string& file, int first_line);

  /// A loop has the frame of the code around it, which starts at `first_line`.
  void add_function(FunctionId id, const FunctionInfo& info, int first_line);
  void remove_function(FunctionId id);
  /// At its own first line.
  std::optional<StackFrame> function(FunctionId id);

  /// Gives an id that no other map has had.
  uint32_t add_graph(std::shared_ptr<GraphMap> map);
  void remove_graph(uint32_t id);
  /// Null if it has been removed.
  std::shared_ptr<GraphMap> graph(uint32_t id);

 private:
  FrameDirectory() = default;

  /// Where its package starts in the name of a file that is installed.
  [[nodiscard]] std::optional<size_t> start_of_package(const std::string& file) const;

  std::mutex mutex_;
  std::set<std::string> user_files_;
  std::set<std::string> library_folders_;
  std::unordered_map<FunctionId, StackFrame> functions_;
  std::unordered_map<uint32_t, std::shared_ptr<GraphMap>> graphs_;
  uint32_t graphs_added_ = 0;
};

}  // namespace jitscope::python
