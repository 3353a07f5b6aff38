#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace jitscope {

/// One level of a sampled stack.
struct StackFrame {
  enum class Role : uint8_t {
    user,       ///< A line of the program's own code.
    library,    ///< A line of an installed package, or of Python's own modules.
    operation,  ///< What the line above was doing in C: an operator, or a call.
    kernel,     ///< A part of a compiled graph.
    jitscope,   ///< One of the engine's own jobs.
  };

  Role role = Role::user;
  std::string name;
  /// These are empty unless it is a line.
  std::string file;
  int first_line = 0;
  int line = 0;
  /// The arrays of an operation, or the ops of a kernel.
  std::string detail;
  /// Of a library: its top-level package or module. Empty for generated code.
  std::string package;

  [[nodiscard]] bool is_line() const { return role == Role::user || role == Role::library; }
  /// An operator's name has a space or a bracket.
  [[nodiscard]] bool is_call() const {
    return role == Role::operation && name.find_first_of(" [") == std::string::npos;
  }
  /// Whether it is in the machinery that finds and loads modules.
  [[nodiscard]] bool is_importing() const { return file.starts_with("<frozen importlib"); }
  /// Whether it says less of a call into a library than the frame that follows it, as a decorator's does.
  [[nodiscard]] bool is_a_way_in() const {
    return is_importing() || (role == Role::library && name.find("<locals>") != std::string::npos);
  }
  bool operator==(const StackFrame&) const = default;
};

using FrameId = uint32_t;
using StackId = uint32_t;
inline constexpr StackId empty_stack = 0;

/// Stacks that share their beginnings. Each comes after its parent.
struct StackTable {
  struct Node {
    StackId parent = empty_stack;
    FrameId frame = 0;
  };

  std::vector<StackFrame> frames;
  std::vector<Node> nodes{Node{}};

  /// Not for the empty stack.
  [[nodiscard]] const StackFrame& leaf(StackId stack) const { return frames[nodes[stack].frame]; }
  /// Outermost first.
  [[nodiscard]] std::vector<FrameId> frames_of(StackId stack) const;
  /// Up to its innermost line of the program's own; empty if it has none.
  [[nodiscard]] StackId up_to_user_line(StackId stack) const;
};

/// Fills a table, in which equal frames and equal stacks get one id.
class StackBuilder {
 public:
  FrameId frame(const StackFrame& frame);
  StackId push(StackId parent, FrameId frame);
  StackId push(StackId parent, const StackFrame& top) { return push(parent, frame(top)); }

  StackTable table;

 private:
  struct FrameHash {
    size_t operator()(const StackFrame& frame) const;
  };

  StackId& slot_for(StackTable::Node node);

  std::unordered_map<StackFrame, FrameId, FrameHash> frame_ids_;
  /// A hash table with open addressing, since a recursive program has millions of stacks.
  std::vector<StackId> slots_;
};

/// Copies stacks from one table to another as they are asked for. The source may grow meanwhile.
class StackCopier {
 public:
  StackCopier(const StackTable& from, StackBuilder& to) : from_(from), to_(to) {}

  FrameId frame(FrameId id);
  StackId stack(StackId id);

 private:
  const StackTable& from_;
  StackBuilder& to_;
  /// The new ids; those of frames are one too high, so that 0 can mean none.
  std::vector<uint32_t> frames_;
  std::vector<StackId> stacks_;
  std::vector<StackId> missing_;
};

}  // namespace jitscope
