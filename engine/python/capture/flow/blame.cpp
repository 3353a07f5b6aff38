#include "engine/python/capture/flow/blame.h"

#include <algorithm>
#include <array>

#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using O = Opcode;

bool only_gives_a_value(Opcode opcode) {
  constexpr std::array expressions{
      O::name_keywords,    O::call,   O::call_unpacked, O::load_attribute, O::load_item, O::operate,
      O::operate_in_place, O::format, O::convert,       O::contains,       O::is,        O::build_string};
  return std::ranges::find(expressions, opcode) != expressions.end();
}

}  // namespace

Fallback locate(const Tracer& tracer, Reason reason) {
  const std::vector<Frame>& frames = tracer.path.frames;
  if (frames.empty()) return {.reason = std::move(reason)};
  size_t blamed = frames.size() - 1;
  while (frames[blamed].code->file != frames[0].code->file) --blamed;
  if (blamed + 1 < frames.size()) {
    reason = {Why::inside_call, to_utf8(frames[blamed + 1].code->raw().co_name), reason};
  }
  return {frames[0].code->file, frames[blamed].line(), std::move(reason)};
}

SideExit describe_side_exit(const Tracer& tracer, ExitPlan::Kind kind, const Reason& reason) {
  const Frame& frame = tracer.path.frames.back();
  const Opcode last = (*frame.code)[frame.code->bytecode.end_of_group(frame.current) - 1].opcode;
  const bool is_callback =
      kind == ExitPlan::Kind::steps &&
      (only_gives_a_value((*frame.code)[frame.current].opcode) || only_gives_a_value(last));
  return {is_callback, kind == ExitPlan::Kind::finishes, locate(tracer, reason)};
}

}  // namespace jitscope::python
