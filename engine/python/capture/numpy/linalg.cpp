#include "engine/python/capture/numpy/linalg.h"

#include <algorithm>
#include <array>

#include "engine/python/api/imports.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/routines/linalg_call.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

struct LinalgLoop {
  std::string_view name;
  const char* gufunc;
  size_t inputs;
  /// The function silences the others.
  FloatFlags fatal_flags;
};

constexpr auto linalg_loops = std::to_array<LinalgLoop>({
    {"numpy.linalg.cholesky", "cholesky_lo", 1, FE_INVALID},
    {"numpy.linalg.det", "det", 1, FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW},
    {"numpy.linalg.inv", "inv", 1, FE_INVALID},
    {"numpy.linalg.solve", "solve", 2, FE_INVALID},
});

/// Nothing unless all are arrays that NumPy takes to double precision and leaves there.
std::optional<Values> double_operands(Tracer& tracer, const Vars& arguments) {
  Builder& builder = tracer.builder;
  Values operands;
  DType dtype = DType::float64;
  for (Var argument : arguments) {
    const auto* array = tracer.as<var::Array>(argument);
    if (array == nullptr) return std::nullopt;
    const DType own = builder.dtype(operands.emplace_back(array->id));
    if (own == DType::complex128) dtype = own;
    if (own != DType::float64 && own != DType::complex128 && !is_integer(own)) return std::nullopt;
  }
  for (ValueId& operand : operands) operand = builder.cast(operand, dtype);
  return operands;
}

}  // namespace

Var call_linalg_loop(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  Builder& builder = tracer.builder;
  const auto* row = std::ranges::find(linalg_loops, name, &LinalgLoop::name);
  if (row == linalg_loops.end() || arguments.positional.size() != row->inputs ||
      !arguments.keywords.empty()) {
    return nullptr;
  }
  const std::optional<Values> operands = double_operands(tracer, arguments.positional);
  if (!operands) return nullptr;
  const Sizes& square = builder.shape(operands->front());
  Sizes shape = builder.shape(operands->back());
  const bool solves_for_vector = shape.size() == 1 && square.size() == 2;
  if (square.size() < 2 || square.size() > 3 || (shape.size() != square.size() && !solves_for_vector)) {
    return nullptr;
  }
  const size_t batch_rank = square.size() - 2;
  if (square[batch_rank] != square.back() || !std::equal(square.begin(), square.end() - 1, shape.begin()) ||
      product(shape) == 0) {
    return nullptr;
  }
  const DType dtype = builder.dtype(operands->front());
  const py::object gufunc =
      import_module("numpy.linalg._umath_linalg").attr(solves_for_vector ? "solve1" : row->gufunc);
  const LibraryFunction function = find_loop(*reinterpret_cast<PyUFuncObject*>(gufunc.ptr()),
                                             std::vector(row->inputs + 1, type_number_of(dtype)));
  if (function.loop == nullptr) return nullptr;
  if (name == "numpy.linalg.det") shape.resize(batch_rank);
  const ValueId result = builder.allocate(dtype, shape, c_order(shape.size()));
  builder.call_routine(linalg_call(name, function, batch_rank, row->fatal_flags), *operands, {result},
                       {Why::call_declined, name});
  return tracer.array_or_scalar(shape.empty() ? builder.copy(result) : result);
}

}  // namespace jitscope::python
