#include "engine/python/capture/numpy/correlated_draws.h"

#include <array>

#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/library_calls.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

/// The last steps of the method, on objects or on variables. `apply` calls a function of NumPy's by its name.
template <class Array, class Apply>
Array correlate(GeneratorClass kind, const Array& normals, const Array& mean, const std::array<Array, 3>& svd,
                const Apply& apply) {
  const auto& [u, s, vh] = svd;
  const Array scales = apply("sqrt", {s});
  if (kind == GeneratorClass::generator) {
    return apply("add",
                 {mean, apply("matmul", {normals, apply("transpose", {apply("multiply", {u, scales})})})});
  }
  const Array column = apply("transpose", {apply("atleast_2d", {scales})});
  return apply("add", {apply("dot", {normals, apply("multiply", {column, vh})}), mean});
}

struct CorrelationTrial {
  bool has_same_bits = true;
  bool gives_view = false;
};

CorrelationTrial try_correlating(GeneratorClass kind) {
  constexpr int side = 7;
  const py::handle np = numpy().module;
  const py::object spread = scratch_generator(kind).attr("random")(py::make_tuple(side, side));
  const py::object mean = spread[py::int_(0)];
  const py::object covariance = np.attr("dot")(spread, spread.attr("T"));
  const py::tuple svd = np.attr("linalg").attr("svd")(covariance);
  const auto apply = [&](const char* name, const std::vector<py::object>& operands) {
    py::list arguments;
    for (const py::object& operand : operands) arguments.append(operand);
    return np.attr(name)(*arguments);
  };
  CorrelationTrial trial;
  for (const int rows : {1, side}) {
    const py::object wanted = scratch_generator(kind).attr("multivariate_normal")(mean, covariance, rows);
    const py::object normals = scratch_generator(kind).attr("standard_normal")(py::make_tuple(rows, side));
    const auto own = correlate<py::object>(kind, normals, mean, {svd[0], svd[1], svd[2]}, apply);
    trial.has_same_bits = trial.has_same_bits && own.attr("tobytes")().equal(wanted.attr("tobytes")());
    trial.gives_view = !wanted.attr("base").is_none();
  }
  return trial;
}

}  // namespace

Var draw_correlated(Tracer& tracer, GeneratorClass kind, Var mean, Var covariance, const Sizes& size,
                    const std::function<Var(const Sizes&)>& draw_normals, const Reason& failure) {
  static std::array<std::optional<CorrelationTrial>, 2> trials;
  std::optional<CorrelationTrial>& trial = trials[static_cast<size_t>(kind)];
  if (!trial) trial = try_correlating(kind);
  if (!trial->has_same_bits) throw Unsupported(failure);
  Builder& builder = tracer.builder;
  const auto apply = [&](const char* name, const Vars& operands) {
    const py::object function = numpy().module.attr(name);
    return Py_IS_TYPE(function.ptr(), &PyUFunc_Type)
               ? call_ufunc(tracer, function, {operands, {}})
               : call_numpy_function(tracer, function, std::string("numpy.") + name, {operands, {}});
  };
  const py::object decompose = numpy().module.attr("linalg").attr("svd");
  Var parts = tracer
                  .as<var::NamedTuple>(
                      call_library_function(tracer, "numpy.linalg.svd", decompose, {{covariance}, {}}))
                  ->items;
  const Vars svd = tracer.as<var::Sequence>(parts)->items;
  // The method warns of a matrix that is not positive semidefinite only after it has drawn.
  Var rebuilt = apply("dot", {apply("multiply", {apply("transpose", {svd[2]}), svd[1]}), svd[2]});
  Var tolerance = tracer.constant(py::float_(1e-8));
  builder.check(scalar_value_of(tracer, apply("allclose", {rebuilt, covariance, tolerance, tolerance})),
                failure);

  const Size length = builder.shape(to_array(tracer, mean))[0];
  Var normals = draw_normals({product(size), length});
  const ValueId rows = to_array(tracer, correlate<Var>(kind, normals, mean, {svd[0], svd[1], svd[2]}, apply));
  Sizes shape = size;
  shape.push_back(length);
  const ValueId shaped =
      builder.view(rows, dense_layout(shape, item_bytes(DType::float64), c_order(shape.size())));
  return tracer.array(trial->gives_view ? shaped : builder.copy(shaped, builder.layout(shaped)));
}

}  // namespace jitscope::python
