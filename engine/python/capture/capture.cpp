#include "engine/python/capture/capture.h"

#include "engine/python/capture/calls.h"
#include "engine/python/capture/results.h"
#include "engine/python/float_errors.h"

namespace jitscope::python {
namespace {

CapturedGraph trace_call(Tracer& tracer) {
  const VectorCall& outer = tracer.slots().call();
  Arguments arguments;
  for (Slot slot = 1; slot <= outer.size(); ++slot) {
    if (slot <= outer.positional) {
      arguments.positional.push_back(tracer.passed(slot));
    } else {
      const py::handle name = PyTuple_GET_ITEM(outer.keyword_names, slot - outer.positional - 1);
      arguments.keywords.emplace_back(name.cast<std::string>(), tracer.passed(slot));
    }
  }
  const RaisingErrorState quiet;
  return finish_trace(tracer, call(tracer, tracer.passed(0), arguments));
}

/// Blames the innermost line in the function's own file, because a line in a library helps nobody.
FellBack fell_back(const Tracer& tracer, std::string reason) {
  if (tracer.frames.empty()) return {.reason = std::move(reason)};
  const py::object& file = tracer.scopes[0].file;
  size_t blamed = tracer.frames.size() - 1;
  while (!tracer.scopes[tracer.frames[blamed].scope].file.equal(file)) --blamed;
  if (blamed + 1 < tracer.frames.size()) {
    reason += ", inside " + to_utf8(tracer.frames[blamed + 1].code.attr("co_name")) + "()";
  }
  return {to_utf8(file), tracer.frames[blamed].line, std::move(reason)};
}

}  // namespace

Capture capture(Slots& slots, FunctionPolicy& policy) {
  Tracer tracer(slots, policy);
  Capture result;
  try {
    result.outcome = trace_call(tracer);
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string type = reinterpret_cast<PyTypeObject*>(error.type().ptr())->tp_name;
    const bool would_warn = error.matches(PyExc_FloatingPointError);
    result.outcome =
        fell_back(tracer, would_warn ? "an operation on constants warns" : "an operation raises " + type);
  } catch (const std::exception& error) {
    result.outcome = fell_back(tracer, error.what());
  }
  result.guards = std::move(tracer.guards);
  result.inlined = std::move(tracer.inlined);
  return result;
}

}  // namespace jitscope::python
