#pragma once

#include <cstdint>
#include <string>

namespace jitscope {

struct FunctionInfo {
  std::string name;
  std::string module;
  std::string file;
  int line = 0;
  /// A hash of its bytecode, in hexadecimal.
  std::string code;
  int64_t instructions = 0;
  /// It stands for one loop of that code, and its calls are iterations.
  bool is_loop = false;

  [[nodiscard]] std::string full_name() const { return module.empty() ? name : module + "." + name; }
};

}  // namespace jitscope
