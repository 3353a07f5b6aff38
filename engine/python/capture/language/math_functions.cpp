#include "engine/python/capture/language/math_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/language/sequence_order.h"
#include "engine/python/capture/python_arithmetic.h"
#include "engine/python/capture/python_complex.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

using P = Primitive;

constexpr auto unary_in_c = std::to_array<std::string_view>(
    {"sqrt", "cbrt", "exp",  "exp2", "expm1", "log",  "log2",  "log10", "log1p", "sin", "cos", "tan",
     "asin", "acos", "atan", "sinh", "cosh",  "tanh", "asinh", "acosh", "atanh", "erf", "erfc"});
constexpr auto binary_in_c = std::to_array<std::string_view>({"atan2", "pow", "fmod", "hypot"});
/// Each choice between two types doubles the paths.
constexpr size_t most_mixed_candidates = 4;

bool is_real(Tracer& tracer, Var variable) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  return type && info(type->dtype).kind != 'c';
}

/// Whether they are all real scalars, and guards could not do the work.
bool need_the_graph(Tracer& tracer, const Vars& arguments) {
  const auto is_computed = [&](Var each) {
    return tracer.as<var::Runtime>(each) != nullptr || tracer.as<var::Array>(each) != nullptr;
  };
  return std::ranges::all_of(arguments, [&](Var each) { return is_real(tracer, each); }) &&
         std::ranges::any_of(arguments, is_computed);
}

Var to_int(Tracer& tracer, Var number, Primitive rounding) {
  const ValueId value = scalar_value_of(tracer, number);
  const bool is_whole = !is_float(tracer.builder.dtype(value));
  return from_size(
      tracer,
      integer_from(tracer, is_whole ? value : tracer.builder.map(rounding, {float_of(tracer, number)})));
}

Var call_unary(Tracer& tracer, const std::string& name, Var argument) {
  Builder& builder = tracer.builder;
  const ValueId x = float_of(tracer, argument);
  const auto with = [&](Primitive primitive, ValueId value, double number) {
    return runtime(tracer, builder.map(primitive, {value, builder.number(DType::float64, number)}));
  };
  if (const auto* row = std::ranges::find(unary_in_c, name); row != unary_in_c.end()) {
    return runtime(tracer, call_c_math(builder, *row, {x}));
  }
  if (name == "fabs") return runtime(tracer, builder.map(P::absolute, {x}));
  if (name == "isnan") return runtime(tracer, builder.map(P::not_equal, {x, x}));
  if (name == "isinf" || name == "isfinite") {
    return with(name == "isinf" ? P::equal : P::less, builder.map(P::absolute, {x}), HUGE_VAL);
  }
  if (name == "radians") return with(P::multiply, x, std::numbers::pi / 180);
  if (name == "degrees") return with(P::multiply, x, 180 / std::numbers::pi);
  // NumPy's integers go through a float, and most of its scalars cannot be truncated.
  const ScalarType type = scalar_type_of(tracer, argument).value();
  if (name == "floor" || name == "ceil" ||
      (name == "trunc" && (!type.is_numpy || type.dtype == DType::float64))) {
    const Primitive rounding = name == "floor" ? P::floor : P::ceil;
    return to_int(tracer, type.is_numpy ? runtime(tracer, x) : argument,
                  name == "trunc" ? P::trunc : rounding);
  }
  return nullptr;
}

/// `candidate if candidate beats best else best`.
Var better_of(Tracer& tracer, Operator beats, Var best, Var candidate) {
  Builder& builder = tracer.builder;
  if (const auto* choice = tracer.as<var::Choice>(best)) {
    return tracer.make(var::Choice{choice->condition, better_of(tracer, beats, choice->if_true, candidate),
                                   better_of(tracer, beats, choice->if_false, candidate)});
  }
  const ScalarType type = scalar_type_of(tracer, best).value();
  const bool are_alike = scalar_type_of(tracer, candidate) == type;
  if (are_alike && type == ScalarType{DType::int64, false}) {
    const Size a = builder.size_of(scalar_value_of(tracer, best));
    const Size b = builder.size_of(scalar_value_of(tracer, candidate));
    return from_size(tracer, beats == Operator::less ? builder.smaller(a, b) : builder.larger(a, b));
  }
  Var wins = truth_of(tracer, operate(tracer, beats, {candidate, best}));
  const auto* condition = tracer.as<var::Runtime>(wins);
  if (condition == nullptr) return truth(tracer, wins) ? candidate : best;
  if (!are_alike) return tracer.make(var::Choice{condition->id, candidate, best});
  const ValueId winner = scalar_value_of(tracer, candidate);
  const ValueId value = builder.map(P::select, {condition->id, winner, scalar_value_of(tracer, best)});
  return chosen_scalar(tracer, value, condition->id, candidate, best);
}

Var best_of(Tracer& tracer, Operator beats, Vars candidates) {
  if (candidates.size() == 1) {
    if (tracer.as<var::Sequence>(candidates[0]) == nullptr) return nullptr;
    candidates = items_of(tracer, candidates[0]);
  }
  if (Var wins = candidates.size() == 2
                     ? compare_sequences(tracer, beats, {candidates[1], candidates[0]}, true)
                     : nullptr) {
    if (const auto* condition = tracer.as<var::Runtime>(wins)) {
      return tracer.make(var::Choice{condition->id, candidates[1], candidates[0]});
    }
    return candidates[truth(tracer, wins) ? 1 : 0];
  }
  if (!need_the_graph(tracer, candidates)) return nullptr;
  const auto is_like_first = [&](Var each) {
    return scalar_type_of(tracer, each) == scalar_type_of(tracer, candidates[0]);
  };
  if (candidates.size() > most_mixed_candidates && !std::ranges::all_of(candidates, is_like_first)) {
    return nullptr;
  }
  Var best = candidates[0];
  for (Var candidate : std::span(candidates).subspan(1)) best = better_of(tracer, beats, best, candidate);
  return best;
}

}  // namespace

Var call_math(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  const Vars& given = arguments.positional;
  if (!arguments.keywords.empty() || given.size() > 2 || !need_the_graph(tracer, given)) return nullptr;
  tracer.begin_op("");
  if (given.size() == 1) return call_unary(tracer, name, given[0]);
  const Values operands{float_of(tracer, given[0]), float_of(tracer, given[1])};
  if (name == "copysign") return runtime(tracer, tracer.builder.map(P::copysign, operands));
  // CPython has an algorithm of its own, which is more accurate.
  if (name == "hypot" && tracer.builder.math == Math::exact) return nullptr;
  const auto* row = std::ranges::find(binary_in_c, name);
  return row == binary_in_c.end() ? nullptr : runtime(tracer, call_c_math(tracer.builder, *row, operands));
}

Var call_numeric_builtin(Tracer& tracer, const std::string& name, const Vars& arguments) {
  tracer.begin_op("");
  if (name == "min" || name == "max") {
    return best_of(tracer, name == "min" ? Operator::less : Operator::greater, arguments);
  }
  if (name == "complex") return make_complex(tracer, arguments);
  if (name == "bool" && arguments.size() == 1) return truth_of(tracer, arguments[0]);
  Vars given = arguments;
  if (const auto* array = given.size() == 1 && name != "round" ? tracer.as<var::Array>(given[0]) : nullptr) {
    if (array->frozen) return nullptr;
    if (!array->is_scalar && tracer.builder.rank(array->id) == 0) {
      given[0] = tracer.array_or_scalar(tracer.builder.copy(array->id));
    }
  }
  if (name == "pow" && given.size() == 2) return operate(tracer, Operator::power, given);
  if (!need_the_graph(tracer, given)) return nullptr;
  if (name == "divmod" && given.size() == 2 && python_dtype(tracer, given[0]) &&
      python_dtype(tracer, given[1])) {
    Var quotient = operate(tracer, Operator::floor_divide, given);
    return tracer.tuple({quotient, operate(tracer, Operator::remainder, given)});
  }
  if (given.size() != 1) return nullptr;
  if (name == "float" && python_dtype(tracer, given[0]) == DType::float64) return given[0];
  if (name == "float") return runtime(tracer, float_of(tracer, given[0]));
  if (name == "int") return to_int(tracer, given[0], P::trunc);
  const ScalarType type = scalar_type_of(tracer, given[0]).value();
  const bool can_round = type.dtype != DType::boolean || !type.is_numpy;
  return name == "round" && can_round ? to_int(tracer, given[0], P::rint) : nullptr;
}

}  // namespace jitscope::python
