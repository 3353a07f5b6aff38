#include "engine/python/capture/constant_folding.h"

#include "engine/reasons/why.h"

namespace jitscope::python {

Var call_on_values(Tracer& tracer, py::handle function, const Arguments& arguments, const std::string& name) {
  // NumPy's functions may warn, which a guard must not.
  const bool is_quiet = !name.starts_with("numpy.") && !name.starts_with(".") && arguments.keywords.empty();
  if (Var computed = is_quiet ? tracer.compute(function, arguments.positional) : nullptr) return computed;
  const std::string role = "an argument of " + name;
  // Fixing the values of the others would be in vain, and cost an entry for each.
  const auto is_computed = [](Var each) {
    const auto* array = std::get_if<var::Array>(&each->state);
    return !each->slot &&
           ((array != nullptr && !array->frozen) || std::holds_alternative<var::Runtime>(each->state));
  };
  for (Var argument : arguments.positional) {
    if (Path().reaches(argument, is_computed)) tracer.value_of(argument, role.c_str());
  }
  py::list positional;
  py::dict keywords;
  for (Var argument : arguments.positional) positional.append(tracer.value_of(argument, role.c_str()));
  for (const auto& [keyword, argument] : arguments.keywords) {
    keywords[py::str(keyword)] = tracer.value_of(argument, role.c_str());
  }
  for (const py::handle value : positional) {
    // Taking either as a Python float warns, which capture must not do.
    const bool may_warn = PyArray_IsScalar(value.ptr(), ComplexFloating) ||
                          (PyArray_Check(value.ptr()) && PyArray_NDIM(as_array(value)) > 0);
    if (may_warn && !name.starts_with("numpy.")) throw Unsupported(Why::conversion_warns, role);
  }
  return tracer.constant(owned(PyObject_Call(function.ptr(), py::tuple(positional).ptr(), keywords.ptr())));
}

}  // namespace jitscope::python
