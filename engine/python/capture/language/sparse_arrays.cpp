#include "engine/python/capture/language/sparse_arrays.h"

#include <algorithm>

#include "engine/ops/arrangement.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

[[noreturn]] void leave_to_scipy(const std::string& what) { throw Unsupported(Why::sparse_use, what); }

ops::SparseArray array_of(Tracer& tracer, const var::Sparse& sparse) {
  ops::SparseArray array = sparse.structure;
  array.values = tracer.as<var::Array>(sparse.values)->id;
  return array;
}

bool is_rows(const var::Sparse& sparse) { return sparse.structure.format == SparseFormat::rows; }

bool has_axes(Tracer& tracer, Var variable) {
  const auto* array = tracer.as<var::Array>(variable);
  return array != nullptr && tracer.builder.rank(array->id) > 0;
}

/// `factor` is null for a unary op.
Var scaled(Tracer& tracer, var::Sparse sparse, Operator op, Var factor) {
  Vars inputs{sparse.values};
  if (factor != nullptr) {
    // SciPy does not take a tensor for a scalar.
    const bool is_scalar = (weak_scalar(tracer, factor) || scalar_type_of(tracer, factor)) &&
                           (sparse.is_tensor || !is_tensor(tracer, factor));
    if (!is_scalar || (op == Operator::divide && !is_rows(sparse))) {
      leave_to_scipy("this product or quotient");
    }
    inputs.push_back(factor);
  }
  sparse.values = with_ufunc(tracer, info_of(op).ufunc, {inputs});
  if (!is_rows(sparse) && tracer.builder.dtype(array_of(tracer, sparse).values) == DType::float16) {
    leave_to_scipy("a float16 multiple");
  }
  return tracer.make(std::move(sparse));
}

Var multiplied(Tracer& tracer, const var::Sparse& sparse, Var other) {
  Builder& builder = tracer.builder;
  ops::SparseArray array = array_of(tracer, sparse);
  if (!has_axes(tracer, other) || array.shape.size() != 2) leave_to_scipy("this matrix product");
  const ValueId dense = to_array(tracer, other);
  const bool has_halves =
      builder.dtype(dense) == DType::float16 || builder.dtype(array.values) == DType::float16;
  // SciPy gives a scalar for one row of COO and a vector.
  const bool may_give_scalar = array.format == SparseFormat::coo && array.shape[0] == 1;
  if (builder.rank(dense) > 2 || has_halves || may_give_scalar) leave_to_scipy("this matrix product");
  tracer.begin_op("");
  if (!is_rows(sparse)) {
    const DType dtype = promoted(builder.dtype(array.values), builder.dtype(dense));
    return placed(tracer, tracer.array(ops::sparse_product(builder, array, dense, dtype)), sparse.is_tensor);
  }
  array.values = to_array(tracer, with_ufunc(tracer, "matmul", {{sparse.values, other}}));
  array.shape = builder.shape(array.values);
  array.shape[0] = sparse.structure.shape[0];
  tracer.begin_op("");
  return placed(tracer, tracer.array(ops::to_dense(builder, array)), sparse.is_tensor);
}

Var with_rows_added(Tracer& tracer, Var dense, const var::Sparse& sparse, bool subtracts, bool in_place) {
  Builder& builder = tracer.builder;
  if (!is_rows(sparse) || !has_axes(tracer, dense)) leave_to_scipy("this sum or difference");
  ops::SparseArray array = array_of(tracer, sparse);
  ValueId total = to_array(tracer, dense);
  const DType own = builder.dtype(total);
  const DType common = promoted(own, builder.dtype(array.values));
  if (in_place && info(common).kind != info(own).kind) leave_to_scipy("this cast");
  tracer.begin_op("cast");
  if (in_place) {
    require_writeable(tracer, total);
  } else {
    total = ops::copy_in_order(builder, builder.cast(total, common), c_order(builder.rank(total)));
  }
  array.values = builder.cast(array.values, builder.dtype(total));
  if (subtracts) {
    array.values = to_array(tracer, with_ufunc(tracer, "negative", {{tracer.array(array.values)}}));
  }
  ops::add_sparse(builder, total, array);
  return in_place ? dense : placed(tracer, tracer.array(total), sparse.is_tensor);
}

}  // namespace

Var operate_on_sparse(Tracer& tracer, Operator op, const Vars& operands, bool in_place) {
  const auto* left = tracer.as<var::Sparse>(operands[0]);
  const var::Sparse& sparse = left != nullptr ? *left : *tracer.as<var::Sparse>(operands[1]);
  Var other = operands.size() == 1 ? nullptr : operands[left != nullptr ? 1 : 0];
  // SciPy changes its array in place, where a RowTensor gives a new one.
  if (in_place && left != nullptr && !is_rows(sparse)) leave_to_scipy("an in-place operator");
  const bool writes_other = in_place && left == nullptr && tracer.as<var::Array>(other) != nullptr &&
                            !tracer.as<var::Array>(other)->is_scalar;
  if (op == Operator::add || (op == Operator::subtract && left == nullptr)) {
    return with_rows_added(tracer, other, sparse, op == Operator::subtract, writes_other);
  }
  if (op == Operator::matmul && left != nullptr && !in_place) return multiplied(tracer, sparse, other);
  if (op != Operator::negative && op != Operator::multiply && (op != Operator::divide || left == nullptr)) {
    leave_to_scipy("this operator");
  }
  return scaled(tracer, sparse, op, other);
}

Var load_sparse_attribute(Tracer& tracer, Var owner, const py::object& name) {
  const var::Sparse& sparse = *tracer.as<var::Sparse>(owner);
  const ops::SparseArray array = array_of(tracer, sparse);
  const std::string text = to_utf8(name);
  if (text == "dtype") return tracer.constant(descriptor_of(tracer.builder.dtype(array.values)));
  if (text == "ndim") return from_size(tracer, std::ssize(array.shape));
  if (text == (is_rows(sparse) ? "values" : "data")) return placed(tracer, sparse.values, sparse.is_tensor);
  if (text == "shape") {
    Vars extents;
    for (const Size& extent : array.shape) extents.push_back(from_size(tracer, extent));
    return tracer.tuple(std::move(extents));
  }
  PyObject* member = _PyType_Lookup(Py_TYPE(tracer.slots()[sparse.source]), name.ptr());
  if (member == nullptr || !PyFunction_Check(member) || text.starts_with('_')) {
    leave_to_scipy("the attribute ." + text);
  }
  return tracer.make(var::Method{owner, text});
}

Var call_sparse_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments) {
  const var::Sparse& sparse = *tracer.as<var::Sparse>(self);
  const size_t count = arguments.keywords.empty() ? arguments.positional.size() : SIZE_MAX;
  if (name == "dot" && count == 1) return multiplied(tracer, sparse, arguments.positional[0]);
  const bool is_matrix = is_sparse_matrix(tracer.slots()[sparse.source]);
  if (count != 0 || (name != "toarray" && (name != "todense" || is_matrix))) {
    leave_to_scipy("this call of ." + name);
  }
  tracer.begin_op("");
  return placed(tracer, tracer.array(ops::to_dense(tracer.builder, array_of(tracer, sparse))),
                sparse.is_tensor);
}

}  // namespace jitscope::python
