#pragma once

#include <array>
#include <span>
#include <string_view>

#include <vector>
#include "engine/python/routines/bit_source.h"

namespace jitscope::python {

/// The values of a parameter that NumPy is sure to take. It is asked about any other.
enum class Domain : uint8_t {
  finite,
  not_negative,
  positive,
  above_the_first,
  probability,
  chance,
  mean_count,
  count
};

/// A method of NumPy's generators that draws numbers one by one, given a few parameters and a size.
struct Distribution {
  struct Parameter {
    std::string_view name;
    Domain domain = Domain::finite;
    std::optional<double> by_default;
  };

  using Numbers = std::array<double, 2>;
  /// Writes one item. `function` is NumPy's, if the way names one.
  using Draw = void (*)(const BitSource& source, void* function, const Numbers& parameters, char* item);

  /// How one of the classes draws. With no `draw`, its method is called.
  struct Way {
    Draw draw = nullptr;
    std::string_view function;
  };

  std::string_view name;
  std::vector<Parameter> parameters;
  DType dtype = DType::float64;
  Way of_generator;
  Way of_random_state;

  [[nodiscard]] const Way& way_of(GeneratorClass kind) const {
    return kind == GeneratorClass::generator ? of_generator : of_random_state;
  }
  [[nodiscard]] bool accepts(const Numbers& numbers) const;
  /// Some that it accepts.
  [[nodiscard]] Numbers example() const;
};

std::span<const Distribution> distributions();

}  // namespace jitscope::python
