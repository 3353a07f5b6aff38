#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitscope {

/// What some launches of one task have done in all. See TaskWork.
struct TaskTotals {
  int64_t launches = 0;
  double bytes = 0;
  double operations = 0;
  int64_t item_bytes = 0;
};

/// A graph as people see it: enough to draw it, and to find each operation's source line and kernel.
struct Outline {
  struct Node {
    enum class Kind : uint8_t { input, operation, control };
    static constexpr std::array<std::string_view, 3> kind_names{"input", "operation", "control"};

    Kind kind = Kind::operation;
    uint32_t block = 0;
    /// With its constant operands: "multiply 0.25".
    std::string label;
    /// Of its result: "float32[1000]".
    std::string type;
    /// The positions of the nodes that it reads, all of them earlier.
    std::vector<uint32_t> operands;
    std::string file;
    int line = 0;
    /// The task that computes it. Views and scalars have none.
    std::optional<uint32_t> task;
  };

  /// Fused operations, a matrix product, a call, or the control code.
  struct Task {
    uint32_t number = 0;
    std::string name;
    /// Its loops, for people.
    std::string code;
    /// For a processor, and which kind that is.
    std::string machine_code;
    std::string architecture;
    /// For a device that compiles source code.
    std::string source;
  };

  std::vector<Node> nodes;
  /// Empty until the graph is compiled.
  std::vector<Task> tasks;
};

}  // namespace jitscope
