#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/python/sampling/known_code.h"

namespace jitscope::python {

/// Looks at the objects that a running instruction works on, without the interpreter lock.
class OperandReader {
 public:
  struct Operands {
    /// One of them belongs to NumPy or another installed extension, so the instruction runs that code.
    bool is_native = false;
    /// It calls a function or a class that is written in Python, whose frame is about to start or has ended.
    bool calls_python = false;
    /// Of the function in C that it calls, if any.
    std::string callable;
    /// "float64[200, 200], float64[200]"
    std::string arrays;
  };

  /// `standard_modules` are the names of Python's own.
  explicit OperandReader(std::set<std::string> standard_modules)
      : standard_modules_(std::move(standard_modules)) {}

  /// By a quick look, which takes any bound method or function of NumPy's for one that is written in Python.
  bool calls_python(MemorySnapshot& memory, const CodeCopy& code, const RawFrame& frame,
                    const Operation& operation);
  Operands read(MemorySnapshot& memory, KnownCode::Code& code, const RawFrame& frame,
                const Operation& operation);

 private:
  struct Type {
    std::string name;
    /// It, or one of its bases, is defined by an installed extension.
    bool is_native = false;
    bool is_array = false;
  };

  const Type& type_at(MemorySnapshot& memory, uintptr_t address);
  const Type& type_of(MemorySnapshot& memory, uintptr_t object);
  [[nodiscard]] bool is_installed(std::string_view module) const;
  void note_callable(MemorySnapshot& memory, uintptr_t callable, Operands& operands);
  std::string describe_array(MemorySnapshot& memory, uintptr_t array);
  std::string describe_arrays(MemorySnapshot& memory, const std::vector<uintptr_t>& arrays);

  std::set<std::string> standard_modules_;
  std::unordered_map<uintptr_t, Type> types_;
  Type unknown_;
  MemorySnapshot second_look_;
};

}  // namespace jitscope::python
