#include "engine/python/capture/objects.h"

#include "engine/python/capture/calls.h"

namespace jitscope::python {

Var call_special_method(Tracer& tracer, Var self, const char* name, const Arguments& arguments) {
  if (tracer.as<var::Object>(self) == nullptr) return nullptr;
  const Guard fetch{.kind = Guard::Kind::fetch_special_method,
                    .subject = self->slot.value(),
                    .object = owned(PyUnicode_InternFromString(name))};
  Var method = tracer.fetch(fetch, tracer.label_of(self) + "." + name);
  return method == nullptr ? nullptr : call(tracer, method, arguments.with_first(self));
}

Var without_names(Tracer& tracer, Var variable) {
  if (tracer.as<var::Object>(variable) == nullptr || !PyTuple_Check(tracer.object_of(variable).ptr())) {
    return variable;
  }
  Var items = tracer.fetch({.kind = Guard::Kind::fetch_plain_tuple, .subject = variable->slot.value()},
                           std::string(tracer.label_of(variable)));
  return items == nullptr ? variable : items;
}

}  // namespace jitscope::python
