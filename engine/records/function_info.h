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
  /// If it stands for one loop of that code, the loop's last line.
  int loop_end = 0;

  [[nodiscard]] bool is_loop() const { return loop_end > 0; }
  [[nodiscard]] std::string full_name() const { return module.empty() ? name : module + "." + name; }
};

}  // namespace jitscope
