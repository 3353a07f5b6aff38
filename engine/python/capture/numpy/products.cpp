#include "engine/python/capture/numpy/products.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/ops/arrangement.h"
#include "engine/ops/einsum.h"
#include "engine/ops/products.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

Var product_of(Tracer& tracer, ValueId left, ValueId right, const char* site_name) {
  return with_ufunc(tracer, "matmul",
                    {.inputs = {tracer.array(left), tracer.array(right)}, .site_name = site_name});
}

bool has_blas(DType dtype) { return is_inexact(dtype) && dtype != DType::float16; }

Var dot_with_scalar(Tracer& tracer, ValueId left, ValueId right) {
  Builder& builder = tracer.builder;
  const DType dtype = promoted(builder.dtype(left), builder.dtype(right));
  const bool uses_blas = has_blas(dtype) && builder.rank(left) + builder.rank(right) <= 2;
  if (!uses_blas) return with_ufunc(tracer, "multiply", {{tracer.array(left), tracer.array(right)}});
  if (is_complex(dtype)) throw Unsupported(Why::dot_complex_scalar);

  builder.begin_step(dot_site());
  if (builder.rank(left) == 0) std::swap(left, right);
  const ValueId items = builder.cast(left, dtype);
  const ValueId factor = builder.cast(right, dtype);
  if (product(builder.shape(items)).value() == 1) {
    return tracer.array_or_scalar(builder.map(Primitive::multiply, {items, factor}));
  }
  // BLAS adds the products to zeros, and for a factor of zero does not look at the items.
  const ValueId zero = builder.number(dtype, 0);
  const ValueId seen =
      builder.map(Primitive::select, {builder.map(Primitive::equal, {factor, zero}), zero, items});
  const ValueId scaled =
      builder.map(Primitive::add, {builder.map(Primitive::multiply, {seen, factor}), zero});
  return tracer.array(ops::copy_in_order(builder, scaled, c_order(builder.rank(scaled))));
}

/// `np.dot` of vectors and matrices.
Var dot_product_of(Tracer& tracer, ValueId left, ValueId right) {
  Builder& builder = tracer.builder;
  const DType dtype = promoted(builder.dtype(left), builder.dtype(right));
  if (builder.math == Math::fast || !has_blas(dtype)) return product_of(tracer, left, right, dot_site());
  const Size summed = builder.shape(left).back();
  if (is_complex(dtype)) {
    if (summed == 1) throw Unsupported(Why::complex_product_rounds);
    ops::require_not_one(builder, summed);
  }
  // An op's kernel serves strides of either sign, and NumPy copies what runs backward before it sums.
  for (const ValueId operand : {left, right}) {
    const Layout layout = builder.layout(operand);
    for (const Size& stride : layout.strides) {
      if (!tracer.options.single_op || stride.is_constant()) continue;
      builder.check(builder.compare(Primitive::less, Size(0), stride), Why::dot_slice_contiguous);
    }
  }
  builder.begin_step(dot_site());
  const auto [first, second] = ops::as_operands_of_dot(builder, left, right, dtype);
  LibraryFunction loop = matmul_loop(dtype);
  loop.scales_by_one_item = !is_complex(dtype);
  return tracer.array_or_scalar(ops::matmul(builder, loop, first, second, dtype));
}

/// `dot`, and `inner`, which sums over the last axis of both.
template <bool is_inner>
Var dot(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId left = to_array(tracer, parameters.required("a"));
  ValueId right = to_array(tracer, parameters.required("b"));
  if (builder.rank(left) == 0 || builder.rank(right) == 0) return dot_with_scalar(tracer, left, right);
  if (builder.rank(left) > 2 || builder.rank(right) > 2) {
    throw Unsupported(Why::dot_rank);
  }
  if (is_inner) right = ops::transposed(builder, right, fortran_order(builder.rank(right)));
  return dot_product_of(tracer, left, right);
}

Var vdot(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const std::array given{to_array(tracer, parameters.required("a")),
                         to_array(tracer, parameters.required("b"))};
  const DType dtype = promoted(builder.dtype(given[0]), builder.dtype(given[1]));
  const bool minds_strides = builder.math == Math::exact && has_blas(dtype);
  if (minds_strides && is_complex(dtype)) throw Unsupported(Why::complex_product_rounds);
  const auto line = [&](ValueId array) {
    if (!minds_strides) return ops::items_in_line(builder, array);
    return ops::reshape(builder, builder.cast(array, dtype), {product(builder.shape(array))});
  };
  const ValueId left = line(given[0]);
  const ValueId right = line(given[1]);
  return product_of(tracer, ops::conjugate(builder, left), right, "");
}

Var outer(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto line = [&](const char* name, size_t new_axis) {
    const ValueId items = ops::items_in_line(builder, to_array(tracer, parameters.required(name)));
    return tracer.array(builder.view(items, with_new_axis(builder.layout(items), new_axis)));
  };
  return with_ufunc(tracer, "multiply", {{line("a", 1), line("b", 0)}});
}

Var cross(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  std::array operands{to_viewable_array(tracer, parameters.required("a")),
                      to_viewable_array(tracer, parameters.required("b"))};
  const DType dtype = promoted(builder.dtype(operands[0]), builder.dtype(operands[1]));
  const auto is_triple = [&](ValueId each) {
    return builder.rank(each) > 0 && builder.shape(each).back() == 3;
  };
  if (!std::ranges::all_of(operands, is_triple) || is_complex(dtype)) {
    throw Unsupported(Why::call, "numpy.cross");
  }
  for (ValueId& operand : operands) operand = builder.cast(operand, dtype);
  const auto component = [&](ValueId array, int64_t which) {
    const size_t last = builder.rank(array) - 1;
    return builder.view(array, without_axis(sliced(builder.layout(array), last, which % 3, 1), last));
  };
  const auto term = [&](int64_t left, int64_t right) {
    return with_ufunc(
        tracer, "multiply",
        {{tracer.array(component(operands[0], left)), tracer.array(component(operands[1], right))}});
  };
  const Sizes shape = builder.result_layout({operands[0], operands[1]}, dtype).shape;
  const ValueId result = builder.allocate(dtype, shape, c_order(shape.size()));
  for (int64_t which = 0; which < 3; ++which) {
    Var first = term(which + 1, which + 2);
    builder.store(component(result, which),
                  to_array(tracer, with_ufunc(tracer, "subtract", {{first, term(which + 2, which + 1)}})));
  }
  // NumPy gives a view, which is never reused as a temporary.
  return tracer.array(builder.view(result, builder.layout(result)));
}

/// The axes of each operand that `tensordot` sums over, in matching order.
std::array<Axes, 2> summed_axes(Tracer& tracer, Var given, const std::array<size_t, 2>& ranks) {
  if (const auto* pair = given == nullptr ? nullptr : tracer.as<var::Sequence>(given)) {
    if (pair->items.size() != 2) throw Unsupported(Why::tensordot_axes);
    return {to_axes(tracer, pair->items[0], ranks[0]), to_axes(tracer, pair->items[1], ranks[1])};
  }
  const int64_t count = given == nullptr ? 2 : tracer.integer_of(given, "the axes of tensordot");
  if (count < 0 || std::cmp_greater(count, std::min(ranks[0], ranks[1]))) {
    throw Unsupported(Why::tensordot_rank);
  }
  Axes last = c_order(count);
  for (size_t& axis : last) axis += ranks[0] - count;
  return {last, c_order(count)};
}

Var tensordot(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  std::array operands{to_viewable_array(tracer, parameters.required("a")),
                      to_viewable_array(tracer, parameters.required("b"))};
  const std::array summed =
      summed_axes(tracer, parameters.given("axes"), {builder.rank(operands[0]), builder.rank(operands[1])});
  const Sizes inner = permuted(builder.layout(operands[0]), summed[0]).shape;
  if (inner != permuted(builder.layout(operands[1]), summed[1]).shape) {
    throw NeedsConstant(Why::tensordot_lengths);
  }
  Sizes shape;
  for (const size_t side : {0, 1}) {
    Axes order = c_order(builder.rank(operands[side]));
    std::erase_if(order, [&](size_t axis) { return std::ranges::count(summed[side], axis) > 0; });
    const Sizes kept = permuted(builder.layout(operands[side]), order).shape;
    shape.insert(shape.end(), kept.begin(), kept.end());
    order.insert(side == 0 ? order.end() : order.begin(), summed[side].begin(), summed[side].end());
    operands[side] =
        ops::reshape(builder, ops::transposed(builder, operands[side], order),
                     side == 0 ? Sizes{product(kept), product(inner)} : Sizes{product(inner), product(kept)});
  }
  return tracer.array(
      ops::reshape(builder, to_array(tracer, dot_product_of(tracer, operands[0], operands[1])), shape));
}

Var einsum(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const std::string subscripts = parameters.text("subscripts", "");
  if (parameters.flag("optimize", false)) {
    throw Unsupported(Why::einsum_optimised);
  }
  Values operands;
  for (Var operand : tracer.as<var::Sequence>(parameters.required("operands"))->items) {
    operands.push_back(to_array(tracer, operand));
  }
  if (operands.empty()) throw Unsupported(Why::einsum_without_operands);
  py::list dtypes;
  for (const ValueId operand : operands) dtypes.append(descriptor_of(builder.dtype(operand)));
  const DType dtype = dtype_of_descriptor(numpy().core.attr("result_type")(*dtypes));
  const ValueId result = ops::einsum(builder, subscripts, operands, dtype, matmul_loop(dtype));
  return tracer.array_or_scalar(builder.rank(result) == 0 ? builder.copy(result) : result);
}

constexpr auto products_table = std::to_array<NumpyFunction>({
    {"dot", F::both, "a b /", dot<false>, {Role::multiplies, 2}},
    {"inner", F::function, "a b /", dot<true>, {Role::multiplies, 2}},
    {"vdot", F::function, "a b /", vdot, {Role::multiplies, 2}},
    {"outer", F::function, "a b /", outer, {Role::rounds, 2}},
    {"cross", F::function, "a b /", cross, {Role::rounds, 2}},
    {"tensordot", F::function, "a b / axes", tensordot, {Role::multiplies, 2}},
    {"einsum",
     F::function,
     "subscripts / *operands optimize",
     einsum,
     {Role::multiplies, ops::Traits::every_argument}},
});

}  // namespace

std::span<const NumpyFunction> numpy_products() { return products_table; }

}  // namespace jitscope::python
