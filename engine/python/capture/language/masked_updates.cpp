#include "engine/python/capture/language/masked_updates.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {

std::optional<MaskedUpdate> masked_update_here(Tracer& tracer) {
  using enum Opcode;
  const Frame& frame = tracer.path.frames.back();
  const std::vector<BytecodeInstruction>& steps = frame.code->bytecode.instructions;
  const int here = frame.next - 1;
  constexpr std::array before{copy, copy};
  constexpr std::array after{operate_in_place, swap, swap, store_item};
  if (here < 2 || here + 6 >= std::ssize(steps) ||
      !std::ranges::equal(std::span(steps).subspan(here - 2, 2), before, {}, &BytecodeInstruction::opcode) ||
      !std::ranges::equal(std::span(steps).subspan(here + 2, 4), after, {}, &BytecodeInstruction::opcode)) {
    return std::nullopt;
  }
  const Opcode load = steps[here + 1].opcode;
  const auto op = static_cast<Operator>(steps[here + 2].argument);
  if ((load != load_constant && load != load_local && load != load_global) || op > Operator::divide) {
    return std::nullopt;
  }
  const auto plain_array = [&](size_t depth) {
    const auto* array = tracer.as<var::Array>(frame.stack[frame.stack.size() - depth]);
    return array != nullptr && !array->is_scalar && !array->is_tensor ? array : nullptr;
  };
  const var::Array* array = plain_array(2);
  const var::Array* mask = array == nullptr ? nullptr : plain_array(1);
  if (mask == nullptr || tracer.slots().call().mixing != Mixing{}) return std::nullopt;
  const Builder& builder = tracer.builder;
  const DType dtype = builder.dtype(array->id);
  const bool fits = builder.dtype(mask->id) == DType::boolean && builder.rank(mask->id) > 0 &&
                    builder.shape(mask->id) == builder.shape(array->id) &&
                    builder[mask->id].root != builder[array->id].root &&
                    (dtype == DType::float64 || dtype == DType::float32 || is_integer(dtype));
  return fits ? std::optional(MaskedUpdate{here + 1, here + 6, op}) : std::nullopt;
}

bool update_under_mask(Tracer& tracer, Var array, Var mask, Operator op, Var operand) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, operand);
  if (!type || type->is_tensor || is_complex(type->dtype)) return false;
  Builder& builder = tracer.builder;
  const ValueId all = tracer.as<var::Array>(array)->id;
  const ValueId chosen = tracer.as<var::Array>(mask)->id;
  require_writeable(tracer, all);
  tracer.begin_op("index");
  // What is not chosen must raise no flag.
  const double harmless = is_integer(builder.dtype(all)) ? 0 : std::numeric_limits<double>::quiet_NaN();
  const ValueId items =
      builder.map(Primitive::select, {chosen, all, builder.number(builder.dtype(all), harmless)});
  operate(tracer, op, {tracer.array(items), operand}, true);
  tracer.begin_op("index");
  builder.store(all, builder.map(Primitive::select, {chosen, items, all}));
  return true;
}

}  // namespace jitscope::python
