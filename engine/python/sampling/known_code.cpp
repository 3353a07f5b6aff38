#include "engine/python/sampling/known_code.h"

#include "engine/python/sampling/frame_directory.h"

namespace jitscope::python {

KnownCode::Code* KnownCode::find(uintptr_t address, const PyCodeObject& header) {
  const auto known = codes_.find(address);
  if (known != codes_.end() && known->second.matches(header)) return &known->second;
  std::optional<CodeCopy> copy = CodeCopy::of(address, header);
  if (!copy) return nullptr;
  StackFrame frame = FrameDirectory::shared().frame_of(copy->name, copy->file, copy->first_line);
  const bool is_jitscopes = FrameDirectory::is_own_file(copy->file);
  return &(codes_[address] = {std::move(*copy), std::move(frame), is_jitscopes});
}

FrameId KnownCode::frame_of(Code& code, const RawFrame& frame) {
  const int line = code.line_of(frame);
  const auto [known, is_new] = code.frames_by_line.try_emplace(line);
  if (!is_new) return known->second;
  StackFrame at_line = code.at_first_line;
  at_line.line = line;
  return known->second = stacks_.frame(at_line);
}

}  // namespace jitscope::python
