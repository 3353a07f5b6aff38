#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/python/bytecode/operations.h"
#include "engine/python/bytecode/raw_frames.h"

namespace jitscope::python {

/// A `str` at that address, as `to_utf8` would give it. Nothing if there is none.
std::optional<std::string> copy_string(uintptr_t address);

/// What a sampler needs of a code object, copied without the interpreter lock. The object may be freed at
/// any time, and another made in its place.
class CodeCopy {
 public:
  /// Nothing unless `header` is that of a code object whose parts can be read.
  static std::optional<CodeCopy> of(uintptr_t address, const PyCodeObject& header);
  /// Whether it is still a copy of what lies at its address.
  [[nodiscard]] bool matches(const PyCodeObject& header) const { return identity_of(header) == identity_; }

  std::string name;
  std::string file;
  int first_line = 0;
  /// The slots of a frame before its value stack, and with it.
  int locals = 0;
  int slots = 0;

  /// False if the frame's instruction is none of this code's, so that it was read in the middle of a change.
  [[nodiscard]] bool holds(const RawFrame& frame) const;
  /// CPython shows no frame that has not reached its first line.
  [[nodiscard]] bool has_started(const RawFrame& frame) const { return unit_of(frame) >= first_traceable_; }
  [[nodiscard]] bool has_returned(const RawFrame& frame) const;
  [[nodiscard]] int line_of(const RawFrame& frame) const;
  /// Null unless the frame is at an operator or a call. The first one reads the bytecode.
  const Operation* operation_of(const RawFrame& frame);
  /// Before 3.13, a frame that has started another in line stands on a cache of that instruction.
  bool is_inside_an_instruction(const RawFrame& frame);

 private:
  using Identity = std::array<uintptr_t, 6>;

  static Identity identity_of(const PyCodeObject& header);
  [[nodiscard]] int64_t unit_of(const RawFrame& frame) const {
    return static_cast<int64_t>(frame.instruction - instructions_) / 2;
  }
  [[nodiscard]] std::map<int, Operation> read_operations() const;

  Identity identity_{};
  uintptr_t address_ = 0;
  uintptr_t instructions_ = 0;
  int first_traceable_ = 0;
  /// By code unit.
  std::vector<int> lines_;
  std::vector<int> returns_;
  std::optional<std::map<int, Operation>> operations_;
};

}  // namespace jitscope::python
