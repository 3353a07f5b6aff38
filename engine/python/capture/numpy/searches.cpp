#include "engine/python/capture/numpy/searches.h"

#include <array>
#include <cmath>

#include "engine/ops/arrangement.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/parameters.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/bin_counts.h"
#include "engine/python/routines/table_search.h"
#include "engine/python/routines/unique_items.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

ValueId dense_as(Builder& builder, ValueId array, DType dtype) {
  const ValueId cast = builder.cast(array, dtype);
  const Axes order = c_order(builder.rank(cast));
  return is_dense(builder.layout(cast), item_bytes(dtype), order) ? cast
                                                                  : ops::copy_in_order(builder, cast, order);
}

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
                   {dense_as(builder, table, dtype), dense_as(builder, keys, dtype)}, DType::int64);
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
    operand = dense_as(builder, operand, DType::float64);
  }
  return result_of(tracer, name, interpolation(), operands, DType::float64);
}

Var unique(Tracer& tracer, const std::string& name, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId given = to_viewable_array(tracer, parameters.required("ar"));
  const DType dtype = builder.dtype(given);
  const bool wants_counts = parameters.flag("return_counts", false);
  const DType wide = is_float(dtype) ? DType::float64 : DType::int64;
  if (is_complex(dtype) || dtype == DType::uint64 || dtype == DType::float16 ||
      product(builder.shape(given)) == 0 || is_numpy_newer_than_known()) {
    return nullptr;
  }
  std::shared_ptr<const Routine> routine = unique_items(wide);
  if (!routine) return nullptr;
  const ValueId items = dense_as(builder, ops::ravel(builder, given), wide);
  const Size length = builder.shape(items)[0];
  const Values rooms{builder.allocate(wide, {length}, {0}), builder.allocate(DType::int64, {length}, {0}),
                     builder.allocate(DType::int64, {}, {})};
  builder.call_routine(std::move(routine), {items}, rooms, {Why::call_declined, name});
  const ValueId count = builder.copy(rooms[2]);
  builder.set_bounds(count, {0, 0x1p48L});
  const auto first_of = [&](ValueId room, DType as) {
    const ValueId found = builder.view(room, sliced(builder.layout(room), 0, 0, Size::symbol(count)));
    return tracer.array(ops::copy_in_order(builder, builder.cast(found, as), {0}));
  };
  tracer.begin_op("");
  Var values = first_of(rooms[0], dtype);
  return wants_counts ? tracer.tuple({values, first_of(rooms[1], DType::int64)}) : values;
}

Var count_bins(Tracer& tracer, const std::string& name, Parameters& parameters) {
  // NumPy raises MemoryError for a bin that is far out.
  constexpr int64_t most_bins = 1 << 24;
  Builder& builder = tracer.builder;
  const ValueId given = to_viewable_array(tracer, parameters.required("x"));
  if (is_inexact(builder.dtype(given)) || builder.dtype(given) == DType::uint64 || builder.rank(given) != 1) {
    return nullptr;
  }
  const Reason failure(Why::call_declined, name);
  const Size length = builder.shape(given)[0];
  Values operands{dense_as(builder, given, DType::int64)};
  if (Var weights = parameters.optional("weights")) {
    const ValueId array = to_viewable_array(tracer, weights);
    if (is_complex(builder.dtype(array)) || builder.rank(array) != 1) return nullptr;
    builder.check(builder.compare(Primitive::equal, builder.shape(array)[0], length), failure);
    // Without any, NumPy's totals are integers.
    builder.check(builder.compare(Primitive::less, 0, length), failure);
    operands.push_back(dense_as(builder, array, DType::float64));
  }
  Var least = parameters.given("minlength");
  const Size fewest = least == nullptr ? 0 : size_of(tracer, least, "a length");
  builder.check(builder.compare(Primitive::less_equal, 0, fewest), failure);
  const Size highest =
      Size::symbol(builder.copy(builder.view(builder.reduce(Reduction::maximum, operands[0], {0}), {})));
  builder.check(builder.compare(Primitive::less, builder.larger(highest, fewest), most_bins), failure);
  const Size last = builder.assume(builder.larger(highest, fewest - 1), {-1, most_bins});
  const ValueId totals = builder.allocate(builder.dtype(operands.back()), {last + 1}, {0});
  builder.call_routine(bin_counts(), operands, {totals}, failure);
  return tracer.array(totals);
}

}  // namespace

Var call_table_search(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  if (name == "numpy.interp") {
    Parameters parameters(tracer, name, "x xp fp left right", arguments);
    return interpolate(tracer, name, parameters);
  }
  if (name == "numpy.unique") {
    Parameters parameters(tracer, name, "ar * return_counts", arguments);
    return unique(tracer, name, parameters);
  }
  if (name == "numpy.bincount") {
    Parameters parameters(tracer, name, "x / weights minlength", arguments);
    return count_bins(tracer, name, parameters);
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
