#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace jitscope::ops {

/// What an op does with its items, which decides where it runs and what mixed precision does to it.
enum class Role : uint8_t {
  structural,  ///< It makes a view or reads a shape, so it stays on the host.
  exact,       ///< It opts out of mixed precision.
  widens,      ///< The same, but it cannot take float16.
  rounds,
  accumulates,
  multiplies,
};

/// What graphs and the eager executor must agree on, beside an op's lowering.
struct Traits {
  static constexpr size_t every_argument = SIZE_MAX;

  std::string_view name;
  Role role = Role::exact;
  /// How many of the first arguments are arrays to read. A tensor among them makes the result one.
  size_t inputs = 1;
  /// Its input is a list or tuple of arrays.
  bool joins = false;
  /// It casts its result into `out=`, where other ops compute in that dtype, or demand their own.
  bool is_ufunc = false;

  [[nodiscard]] bool mixes_precision() const { return role > Role::exact; }
};

/// For a function, named without "numpy.", or for a method. One with no row is exact.
Traits traits_of_function(std::string_view name);
/// `method` is empty for a plain call.
Traits traits_of_ufunc(std::string_view name, size_t inputs, std::string_view method = "");
std::span<const Traits> function_traits();

}  // namespace jitscope::ops
