#pragma once

#include <cstdint>
#include <string_view>

#include "engine/ops/traits.h"
#include "engine/python/capture/numpy/parameters.h"

namespace jitscope::python {

using ops::Role;

/// How to capture one NumPy function or array method.
struct NumpyFunction {
  enum Form : uint8_t { function = 1, method = 2, both = 3 };

  /// A constructor, so that no row can leave out its traits.
  constexpr NumpyFunction(std::string_view its_name, Form its_form, std::string_view its_signature,
                          Var (*its_capture)(Tracer&, Parameters&), ops::Traits its_traits)
      : name(its_name), form(its_form), signature(its_signature), capture(its_capture), traits(its_traits) {}

  /// Without "numpy.".
  std::string_view name;
  Form form;
  /// Names, with "/" and "*" as in Python. Those before "/" need not be NumPy's, and a call that passes one
  /// by keyword is left to NumPy. For a method too, the array comes first. A name that starts with "..."
  /// takes a sequence or its loose items, and one that starts with "*" the tuple of the remaining arguments.
  std::string_view signature;
  Var (*capture)(Tracer&, Parameters&);
  /// The eager executor reads them too.
  ops::Traits traits;
};

}  // namespace jitscope::python
