#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/dtype.h"
#include "engine/core/precision.h"
#include "engine/ops/traits.h"

namespace jitscope::ops {

/// How many tuples and lists deep an input is still cast.
inline constexpr int deepest_cast_input = 4;

/// Puts the casts of mixed precision around one op. Capture runs it on variables, and the eager executor on
/// objects, so the two cannot disagree. `Way` says what an `Operand` is, and has:
///
///     optional<DType> dtype_of(operand)  for an array with at least one axis
///     optional<vector<Operand>> items_of(operand), and tuple_of(items)
///     cast(operand, dtype), is_none(operand), is_dtype(operand), is_same(left, right)
template <class Way>
class MixedOp {
 public:
  using Operand = Way::Operand;

  MixedOp(Way& way, const Traits& traits, Precision precision)
      : way_(way),
        traits_(traits),
        precision_(precision),
        rounded_(precision == Precision::float16 ? DType::float16 : DType::float32) {}

  /// `arguments` has `positional` operands and named `keywords`. With `in_place`, the op writes the first.
  template <class Arguments, class Run>
  Operand operator()(Arguments arguments, bool in_place, const Run& run) && {
    if (precision_ == Precision::keep || !traits_.mixes_precision()) return run(arguments);
    if (in_place && way_.dtype_of(arguments.positional[0])) written_.push_back(arguments.positional[0]);
    for (Operand* input : inputs_among(arguments)) *input = prepared(*input, 0);
    const Operand result = run(arguments);
    const bool rounds_result = traits_.role == Role::multiplies && has_met_floats_ && written_.empty() &&
                               way_.dtype_of(result) == DType::float32;
    return rounds_result ? converted(result, rounded_) : result;
  }

 private:
  /// None if the caller has chosen the dtype to compute in.
  template <class Arguments>
  std::vector<Operand*> inputs_among(Arguments& arguments) {
    std::vector<Operand*> inputs;
    bool names_dtype = false;
    for (Operand& operand : arguments.positional) {
      if (inputs.size() < traits_.inputs) {
        inputs.push_back(&operand);
      } else if (way_.dtype_of(operand)) {
        written_.push_back(operand);
      } else {
        names_dtype = names_dtype || way_.is_dtype(operand);
      }
    }
    for (auto& [name, operand] : arguments.keywords) {
      if (way_.is_none(operand)) continue;
      names_dtype = names_dtype || name == "dtype" || name == "signature";
      if (name == "out") {
        std::ranges::copy(way_.items_of(operand).value_or(std::vector{operand}),
                          std::back_inserter(written_));
      } else {
        inputs.push_back(&operand);
      }
    }
    // An einsum of one array may give a view, which the program then writes through.
    const bool may_give_view =
        traits_.inputs == Traits::every_argument && std::ranges::count_if(inputs, [&](const Operand* each) {
                                                      return way_.dtype_of(*each).has_value();
                                                    }) == 1;
    if (names_dtype || may_give_view || (!written_.empty() && !traits_.is_ufunc)) inputs.clear();
    return inputs;
  }

  Operand converted(const Operand& array, DType dtype) {
    return way_.dtype_of(array) == dtype ? array : way_.cast(array, dtype);
  }

  Operand prepared(const Operand& operand, int depth) {
    if (const std::optional<DType> dtype = way_.dtype_of(operand)) {
      const auto is_it = [&](const Operand& other) { return way_.is_same(operand, other); };
      if (!is_float(*dtype) || std::ranges::any_of(written_, is_it)) return operand;
      if (traits_.role == Role::widens) {
        return dtype == DType::float16 ? converted(operand, DType::float32) : operand;
      }
      has_met_floats_ = true;
      return converted(converted(operand, rounded_),
                       traits_.role == Role::rounds ? rounded_ : DType::float32);
    }
    std::optional<std::vector<Operand>> items =
        depth < deepest_cast_input ? way_.items_of(operand) : std::nullopt;
    if (!items) return operand;
    bool has_changed = false;
    for (Operand& item : *items) {
      const Operand before = std::exchange(item, prepared(item, depth + 1));
      has_changed = has_changed || !way_.is_same(before, item);
    }
    return has_changed ? way_.tuple_of(std::move(*items)) : operand;
  }

  Way& way_;
  const Traits& traits_;
  Precision precision_;
  DType rounded_;
  std::vector<Operand> written_;
  bool has_met_floats_ = false;
};

}  // namespace jitscope::ops
