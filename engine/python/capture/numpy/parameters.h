#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// The arguments of a NumPy function, by name. Whatever its capture does not read is refused, not ignored.
class Parameters {
 public:
  /// `signature` lists names, with "/" and "*" as in Python: "a / axis * keepdims".
  Parameters(Tracer& tracer, std::string function, std::string_view signature, const Arguments& arguments);

  /// Null if it was left out.
  Var given(std::string_view name);
  /// Null if it was left out or is None.
  Var optional(std::string_view name);
  Var required(std::string_view name);
  bool flag(std::string_view name, bool by_default);
  int64_t integer(std::string_view name, int64_t by_default);
  /// A string that is known when capturing.
  std::string text(std::string_view name, std::string_view by_default);
  std::optional<DType> dtype();
  /// The `order=` argument: one of the letters in `allowed`, by default the first.
  char order(std::string_view allowed);

  void refuse_unread() const;

 private:
  struct Parameter {
    std::string_view name;
    Var value = nullptr;
    bool takes_keyword = true;
    bool was_read = false;
  };

  [[noreturn]] void refuse(std::string_view argument) const;

  Tracer& tracer_;
  std::string function_;
  std::vector<Parameter> parameters_;
};

}  // namespace jitscope::python
