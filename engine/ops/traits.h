#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jitscope::ops {

/// What an op does with its items, which decides where it runs and what mixed precision does to it.
enum class Role : uint8_t {
  structural,   ///< It makes a view or reads a shape, so it stays on the host.
  exact,        ///< Mixed precision leaves its inputs alone.
  widens,       ///< The same, but it cannot take float16.
  rounds,       ///< It computes in the lower precision.
  accumulates,  ///< Its inputs are rounded, and it adds them up in float32.
  multiplies,   ///< The same, and its result is rounded too.
};

/// What graphs and the eager executor must agree on, beside an op's lowering.
struct Traits {
  static constexpr size_t every_argument = SIZE_MAX;

  Role role = Role::exact;
  /// How many of the first arguments are arrays to read. A tensor among them makes the result one.
  size_t inputs = 1;
  /// Its input is a list or tuple of arrays.
  bool joins = false;
  /// It casts its result into `out=`, where other ops compute in that dtype, or demand their own.
  bool is_ufunc = false;

  [[nodiscard]] bool mixes_precision() const { return role > Role::exact; }
};

/// For a function, named without "numpy.", or a method, that graphs cannot hold. The row that captures one
/// has its traits instead.
std::optional<Traits> traits_of_uncaptured(std::string_view name);
/// `method` is empty for a plain call.
Traits traits_of_ufunc(std::string_view name, size_t inputs, std::string_view method = "");

}  // namespace jitscope::ops
