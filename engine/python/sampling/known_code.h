#pragma once

#include <unordered_map>

#include "engine/python/bytecode/code_copy.h"
#include "engine/records/stacks.h"

namespace jitscope::python {

/// The code objects that one reader of frames has met, and the frames that it has made of their lines.
class KnownCode {
 public:
  struct Code : CodeCopy {
    StackFrame at_first_line;
    bool is_jitscopes = false;
    std::unordered_map<int, FrameId> frames_by_line;
    /// The arrays that were last seen for certain at each operation.
    std::unordered_map<const Operation*, std::string> operands;

    [[nodiscard]] bool is_users() const { return at_first_line.role == StackFrame::Role::user; }
  };

  explicit KnownCode(StackBuilder& stacks) : stacks_(stacks) {}

  /// Null unless the header is a code object's. It lasts until another object is found at that address.
  Code* find(uintptr_t address, const PyCodeObject& header);
  FrameId frame_of(Code& code, const RawFrame& frame);

  [[nodiscard]] size_t size() const { return codes_.size(); }
  void clear() { codes_.clear(); }

 private:
  StackBuilder& stacks_;
  std::unordered_map<uintptr_t, Code> codes_;
};

}  // namespace jitscope::python
