#include "engine/python/capture/numpy/searches.h"

#include <array>
#include <cmath>

#include "engine/ops/arrangement.h"
#include "engine/python/capture/numpy/parameters.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/routines/table_search.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Each call tests the order of the whole table, which a few keys would not pay for.
bool is_worth_testing(Tracer& tracer, ValueId table, ValueId keys) {
  const auto items = [&](ValueId array) { return likely_size(tracer, product(tracer.builder.shape(array))); };
  return tracer.builder.rank(table) == 1 && items(table).value_or(0) <= 1000 + 16 * items(keys).value_or(1);
}

Var result_of(Tracer& tracer, const std::string& name, std::shared_ptr<const Routine> routine,
              const Values& operands, DType dtype) {
  Builder& builder = tracer.builder;
  const Sizes& shape = builder.shape(operands[1]);
  const ValueId result = builder.allocate(dtype, shape, c_order(shape.size()));
  builder.call_routine(std::move(routine), operands, {result}, {Why::call_declined, name});
  return tracer.array_or_scalar(shape.empty() ? builder.copy(result) : result);
}

Var search(Tracer& tracer, const std::string& name, Var table_given, Var keys_given, Search how) {
  Builder& builder = tracer.builder;
  const ValueId table = to_array(tracer, table_given);
  const ValueId keys = to_array(tracer, keys_given);
  const DType common = promoted(builder.dtype(table), builder.dtype(keys));
  if (is_complex(common) || common == DType::uint64 || !is_worth_testing(tracer, table, keys)) return nullptr;
  const DType dtype = is_float(common) ? DType::float64 : DType::int64;
  // NumPy tells which way the bins go from their values as floats.
  if (builder.dtype(table) == DType::int64 && dtype == DType::int64) how.table_may_fall = false;
  return result_of(tracer, name, sorted_search(name, dtype, how),
                   {ops::dense_as(builder, table, dtype), ops::dense_as(builder, keys, dtype)}, DType::int64);
}

/// A compiler may have fused NumPy's product with its sum.
bool rounds_as_numpy() {
  constexpr int points = 32;
  const std::array xs{0.1, 0.7};
  const std::array ys{-0.3, 0.9};
  py::list keys;
  for (int point = 1; point <= points; ++point) keys.append(xs[0] + std::sqrt(point) / 10);
  const py::list results =
      numpy()
          .module.attr("interp")(keys, py::make_tuple(xs[0], xs[1]), py::make_tuple(ys[0], ys[1]))
          .attr("tolist")();
  for (int point = 0; point < points; ++point) {
    if (results[point].cast<double>() !=
        interpolate_between(xs.data(), ys.data(), keys[point].cast<double>())) {
      return false;
    }
  }
  return true;
}

Var interpolate(Tracer& tracer, const std::string& name, Parameters& parameters) {
  // No initialiser that runs Python: another thread could wait for it while holding the interpreter lock.
  static std::optional<bool> is_exact;
  if (!is_exact) is_exact = rounds_as_numpy();
  Builder& builder = tracer.builder;
  Values operands;
  for (const char* each : {"xp", "x", "fp"}) operands.push_back(to_array(tracer, parameters.required(each)));
  const ValueId ys = operands[2];
  if (!*is_exact || builder.rank(ys) != 1 || !is_worth_testing(tracer, operands[0], operands[1])) {
    return nullptr;
  }
  builder.check(builder.compare(Primitive::less, 1, builder.shape(ys)[0]), {Why::call_declined, name});
  for (const auto& [each, position] :
       {std::pair("left", Size(0)), std::pair("right", builder.shape(ys)[0] - 1)}) {
    Var given = parameters.optional(each);
    operands.push_back(given != nullptr
                           ? to_array(tracer, given)
                           : builder.view(ys, without_axis(sliced(builder.layout(ys), 0, position, 1), 0)));
    if (builder.rank(operands.back()) != 0) return nullptr;
  }
  for (ValueId& operand : operands) {
    if (is_complex(builder.dtype(operand))) return nullptr;
    operand = ops::dense_as(builder, operand, DType::float64);
  }
  return result_of(tracer, name, interpolation(), operands, DType::float64);
}

}  // namespace

Var call_table_search(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  if (name == "numpy.interp") {
    Parameters parameters(tracer, name, "x xp fp left right", arguments);
    return interpolate(tracer, name, parameters);
  }
  if (name == "numpy.digitize") {
    Parameters parameters(tracer, name, "x bins right", arguments);
    return search(tracer, name, parameters.required("bins"), parameters.required("x"),
                  {!parameters.flag("right", false), true});
  }
  if (!name.ends_with(".searchsorted")) return nullptr;
  Parameters parameters(tracer, name, "a v / side", arguments);
  const std::string side = parameters.text("side", "left");
  if (side != "left" && side != "right") return nullptr;
  return search(tracer, name, parameters.required("a"), parameters.required("v"), {side == "right"});
}

}  // namespace jitscope::python
