#include "engine/python/capture/numpy/counts.h"

#include "engine/ops/arrangement.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/parameters.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/bin_counts.h"
#include "engine/python/routines/unique_items.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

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
  const ValueId items = ops::dense_as(builder, ops::ravel(builder, given), wide);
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
  Values operands{ops::dense_as(builder, given, DType::int64)};
  if (Var weights = parameters.optional("weights")) {
    const ValueId array = to_viewable_array(tracer, weights);
    if (is_complex(builder.dtype(array)) || builder.rank(array) != 1) return nullptr;
    builder.check(builder.compare(Primitive::equal, builder.shape(array)[0], length), failure);
    // Without any, NumPy's totals are integers.
    builder.check(builder.compare(Primitive::less, 0, length), failure);
    operands.push_back(ops::dense_as(builder, array, DType::float64));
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

Var call_count(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  if (name == "numpy.unique") {
    Parameters parameters(tracer, name, "ar * return_counts", arguments);
    return unique(tracer, name, parameters);
  }
  if (name == "numpy.bincount") {
    Parameters parameters(tracer, name, "x / weights minlength", arguments);
    return count_bins(tracer, name, parameters);
  }
  return nullptr;
}

}  // namespace jitscope::python
