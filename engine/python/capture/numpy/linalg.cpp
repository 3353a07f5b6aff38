#include "engine/python/capture/numpy/linalg.h"

#include <algorithm>
#include <array>

#include "engine/python/api/imports.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/routines/linalg_call.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

struct LinalgLoop {
  std::string_view name;
  const char* gufunc;
  size_t inputs;
  /// A letter for each: `m` is shaped like the last input, `v` a vector of real numbers, `s` a scalar, and
  /// `r` a real one.
  std::string_view results;
  /// The function silences the others.
  FloatFlags fatal_flags;
  /// The named tuple that holds several results.
  const char* result_class = nullptr;
};

constexpr FloatFlags warning_flags = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

constexpr auto linalg_loops = std::to_array<LinalgLoop>({
    {"numpy.linalg.cholesky", "cholesky_lo", 1, "m", FE_INVALID},
    {"numpy.linalg.det", "det", 1, "s", warning_flags},
    {"numpy.linalg.eigh", "eigh_lo", 1, "vm", FE_INVALID, "EighResult"},
    {"numpy.linalg.eigvalsh", "eigvalsh_lo", 1, "v", FE_INVALID},
    {"numpy.linalg.inv", "inv", 1, "m", FE_INVALID},
    {"numpy.linalg.slogdet", "slogdet", 1, "sr", warning_flags, "SlogdetResult"},
    {"numpy.linalg.solve", "solve", 2, "m", FE_INVALID},
    {"numpy.linalg.svd", "svd_f", 1, "mvm", FE_INVALID, "SVDResult"},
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
  const Sizes& shape = builder.shape(operands->back());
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
  const py::object gufunc = py::getattr(import_module("numpy.linalg._umath_linalg"),
                                        solves_for_vector ? "solve1" : row->gufunc, py::none());
  if (!Py_IS_TYPE(gufunc.ptr(), &PyUFunc_Type)) return nullptr;
  std::vector types(row->inputs, type_number_of(dtype));
  Values rooms;
  for (const char letter : row->results) {
    Sizes own = shape;
    if (letter != 'm') own.resize(batch_rank + (letter == 'v' ? 1 : 0));
    const DType own_dtype = letter == 'v' || letter == 'r' ? DType::float64 : dtype;
    types.push_back(type_number_of(own_dtype));
    rooms.push_back(builder.allocate(own_dtype, own, c_order(own.size())));
  }
  const LibraryFunction function = find_loop(*reinterpret_cast<PyUFuncObject*>(gufunc.ptr()), types);
  if (function.loop == nullptr) return nullptr;
  builder.call_routine(linalg_call(name, function, batch_rank, row->fatal_flags), *operands, rooms,
                       {Why::call_declined, name});
  Vars results;
  for (const ValueId room : rooms) {
    results.push_back(tracer.array_or_scalar(builder.rank(room) == 0 ? builder.copy(room) : room));
  }
  if (row->result_class == nullptr) return results[0];
  const Slot type = slot_for_constant(tracer, import_module("numpy.linalg._linalg").attr(row->result_class));
  return tracer.make(var::NamedTuple{tracer.passed(type), tracer.tuple(std::move(results))});
}

}  // namespace jitscope::python
