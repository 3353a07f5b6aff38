#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

struct UfuncArguments {
  Vars inputs;
  Var out = nullptr;
  /// An operator between scalars, which NumPy does not send through the ufunc.
  bool on_scalars = false;
  /// What warnings call the op, if not by the ufunc's name.
  const char* site_name = nullptr;
  /// The `dtype=` argument.
  std::optional<DType> dtype;
};

/// NumPy itself picks the loop, so promotion is that of whichever release is running.
Var apply_ufunc(Tracer& tracer, const py::object& ufunc, const UfuncArguments& arguments);
Var with_ufunc(Tracer& tracer, const char* name, const UfuncArguments& arguments);
/// With no `loop` if the ufunc has none for these types.
LibraryFunction find_loop(const PyUFuncObject& ufunc, const std::vector<int>& type_numbers);
LibraryFunction matmul_loop(DType dtype);

Var call_ufunc(Tracer& tracer, const py::object& ufunc, const Arguments& arguments);
/// `reduce` or `outer`.
Var call_ufunc_method(Tracer& tracer, const py::object& ufunc, const std::string& method,
                      const Arguments& arguments);

}  // namespace jitscope::python
