#include "engine/python/capture/flow/blame.h"

#include <algorithm>
#include <array>

namespace jitscope::python {
namespace {

using O = Opcode;

struct Remedy {
  /// A part of the reason.
  std::string_view cause;
  const char* advice;
};

/// The first that fits is given.
constexpr auto remedies = std::to_array<Remedy>({
    {"64 bits", "keep the int in range, or use a float"},
    {"a sum of Python floats", "add NumPy's scalars instead, and convert the total"},
    {"a generator", "use a list comprehension or a loop"},
    {"known only at run time", "make it the same in every iteration, or keep the values in an array"},
    {"depends on array data", "if the shape can stay fixed, try np.where"},
    {"a global", "return the value, or keep it in an attribute"},
    {"which Python holds", "write into an array that is allocated beforehand, or return the value"},
    {"an import", "import at the top of the module"},
    {"a with statement", "put the with statement around the call"},
    {"a match statement", "use if and elif"},
    {"change type", "give each variable one type and shape before the loop"},
    {"changes in length", "stack the items in one array"},
    {"a loop over", "loop over a range, an array, a list or a tuple"},
    {"formatted", "format outside the function, or less often"},
    {"too large", "split the function, or use a loop"},
    {"other threads exist", "none is needed; or make the assignments outside the function"},
    {"raise statement", "none is needed unless it raises often"},
    {"declared callback", "none is needed unless it is called often for little work"},
});

bool only_gives_a_value(Opcode opcode) {
  constexpr std::array expressions{
      O::name_keywords,    O::call,   O::call_unpacked, O::load_attribute, O::load_item, O::operate,
      O::operate_in_place, O::format, O::convert,       O::contains,       O::is,        O::build_string};
  return std::ranges::find(expressions, opcode) != expressions.end();
}

}  // namespace

Fallback locate(const Tracer& tracer, std::string reason) {
  const std::vector<Frame>& frames = tracer.path.frames;
  if (frames.empty()) return {.reason = std::move(reason)};
  size_t blamed = frames.size() - 1;
  while (frames[blamed].code->file != frames[0].code->file) --blamed;
  if (blamed + 1 < frames.size()) {
    reason += ", inside " + to_utf8(frames[blamed + 1].code->raw().co_name) + "()";
  }
  return {frames[0].code->file, frames[blamed].line(), std::move(reason)};
}

SideExit describe_side_exit(const Tracer& tracer, ExitPlan::Kind kind, const std::string& reason) {
  const Frame& frame = tracer.path.frames.back();
  const Opcode last = (*frame.code)[frame.code->bytecode.end_of_group(frame.current) - 1].opcode;
  const bool is_callback =
      kind == ExitPlan::Kind::steps &&
      (only_gives_a_value((*frame.code)[frame.current].opcode) || only_gives_a_value(last));
  const auto* row = std::ranges::find_if(
      remedies, [&](const Remedy& each) { return reason.find(each.cause) != std::string::npos; });
  const char* otherwise = kind == ExitPlan::Kind::finishes
                              ? "Python runs the rest of the function, so keep this case rare"
                              : "the trip to Python costs microseconds, so move it only out of inner loops";
  Fallback where = locate(tracer, reason);
  return {is_callback, std::move(where.file), where.line, std::move(where.reason),
          row == remedies.end() ? otherwise : row->advice};
}

}  // namespace jitscope::python
