#include "engine/python/capture/language/declared_callbacks.h"

#include "engine/python/api/imports.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/library_calls.h"
#include "engine/python/capture/numpy/scipy_calls.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Null unless the table has it.
Var call_wrapped(Tracer& tracer, Var function, const Arguments& arguments) {
  if (const auto* constant = tracer.as<var::Constant>(function)) {
    return call_library_function(tracer, library_name(constant->value), constant->value, arguments);
  }
  return call_scipy(tracer, function, arguments);
}

/// What `PyFunc` would give for this output. If that would raise, Python makes the call.
Var as_declared(Tracer& tracer, Var output, Var declaration, const Reason& refusal) {
  Builder& builder = tracer.builder;
  const Vars shape_and_dtype = items_of(tracer, declaration);
  const Vars extents = items_of(tracer, shape_and_dtype.at(0));
  const auto* array = tracer.as<var::Array>(output);
  if (array == nullptr || array->is_tensor ||
      builder.dtype(array->id) != to_dtype(tracer, shape_and_dtype.at(1)) ||
      builder.rank(array->id) != extents.size() || array->is_scalar != extents.empty()) {
    throw Unsupported(refusal);
  }
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (tracer.is_none(extents[axis])) continue;
    const int64_t extent = tracer.integer_of(extents[axis], "a declared extent");
    builder.check(builder.compare(Primitive::equal, builder.shape(array->id)[axis], extent), refusal);
  }
  return array->is_scalar ? output
                          : call_array_method(tracer, output, "copy", {{tracer.constant(py::str("K"))}, {}});
}

}  // namespace

Var call_declared(Tracer& tracer, Var callee, const Arguments& arguments) {
  const Reason refusal(Why::declared_callback, tracer.label_of(callee));
  const py::object genuine = import_module("jitscope._pyfunc").attr("PyFunc");
  if (!may_have_call_nodes(tracer) || !py::type::handle_of(tracer.object_of(callee)).is(genuine)) {
    throw Unsupported(refusal);
  }
  const auto attribute = [&](const char* name) {
    return load_attribute(tracer, callee, owned(PyUnicode_InternFromString(name)));
  };
  Var returned = call_wrapped(tracer, attribute("function"), arguments);
  if (returned == nullptr || tracer.is_none(returned)) throw Unsupported(refusal);
  const auto* several = tracer.as<var::Sequence>(without_names(tracer, returned));
  Vars outputs = several == nullptr ? Vars{returned} : several->items;
  const Vars declarations = items_of(tracer, attribute("out"));
  if (outputs.empty() || outputs.size() != declarations.size()) throw Unsupported(refusal);
  for (size_t position = 0; position < outputs.size(); ++position) {
    outputs[position] = as_declared(tracer, outputs[position], declarations[position], refusal);
  }
  return outputs.size() == 1 ? outputs[0] : tracer.tuple(std::move(outputs));
}

}  // namespace jitscope::python
