#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace jitscope {

/// A row of table.def. Only code that names a row includes why.h, so a new row rebuilds little.
enum class Why : uint16_t;

/// As sessions store it, such as "import_statement".
std::string_view name_of(Why code);
/// Nothing for a name that this release does not know.
std::optional<Why> why_named(std::string_view name);

/// Compiles only if the wording of the code has that many placeholders.
template <size_t count>
struct WhyWith {
  consteval WhyWith(Why given);  // NOLINT(google-explicit-constructor)
  Why code;
};

/// Why work was left to Python or to the host, or why a function has its verdict: a code and its arguments,
/// perhaps around a cause of the same kind. An empty one stands for none.
class Reason {
 public:
  Reason() = default;
  Reason(Why code) : clauses_{{code, {}}} {}  // NOLINT(google-explicit-constructor)
  /// One argument for each placeholder, in order: a string, an integer, or last of all a Reason.
  template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
  Reason(WhyWith<sizeof...(Arguments)> why, const Arguments&... arguments) : Reason(why.code) {
    (add(arguments), ...);
  }

  [[nodiscard]] bool empty() const { return clauses_.empty(); }
  /// That of its innermost cause. It must not be empty.
  [[nodiscard]] Why code() const { return clauses_.back().code; }
  [[nodiscard]] std::string text() const;
  /// Empty if the table has none for it or for its causes.
  [[nodiscard]] std::string_view remedy() const;
  /// Passes each argument that may quote the program's numbers or strings through `mask`.
  void redact(const std::function<std::string(std::string_view)>& mask);

  auto operator<=>(const Reason&) const = default;

 private:
  struct Clause {
    Why code;
    std::vector<std::string> arguments;

    auto operator<=>(const Clause&) const = default;
  };

  template <class Argument>
  void add(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Reason>) {
      clauses_.insert(clauses_.end(), argument.clauses_.begin(), argument.clauses_.end());
    } else if constexpr (std::is_integral_v<Argument>) {
      clauses_[0].arguments.push_back(std::to_string(argument));
    } else {
      clauses_[0].arguments.emplace_back(argument);
    }
  }

  /// The outermost comes first.
  std::vector<Clause> clauses_;
};

class ErrorWithReason : public std::runtime_error {
 public:
  explicit ErrorWithReason(Reason why) : std::runtime_error(why.text()), reason(std::move(why)) {}
  template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
  ErrorWithReason(WhyWith<sizeof...(Arguments)> why, const Arguments&... arguments)
      : ErrorWithReason(Reason(why, arguments...)) {}

  Reason reason;
};

/// Its own, or else one that quotes its message.
Reason reason_of(const std::exception& error);

}  // namespace jitscope
