#include "engine/python/capture/language/calls.h"

#include <algorithm>

#include "engine/python/api/jit_object.h"
#include "engine/python/api/markers.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/capture/constant_folding.h"
#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/builtins.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/declared_callbacks.h"
#include "engine/python/capture/language/error_states.h"
#include "engine/python/capture/language/generators.h"
#include "engine/python/capture/language/instances.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/math_functions.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/language/sparse_arrays.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/library_calls.h"
#include "engine/python/capture/numpy/random_draws.h"
#include "engine/python/capture/numpy/scipy_calls.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/python_complex.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

/// Binds arguments to a Python function's parameters, as CPython does.
class Binding {
 public:
  Binding(Tracer& tracer, Var callee)
      : tracer_(tracer),
        function_(*tracer.as<var::Function>(callee)),
        code_(*reinterpret_cast<PyCodeObject*>(function_.code.ptr())),
        names_(function_.code.attr("co_varnames")),
        parameters_(code_.co_argcount + code_.co_kwonlyargcount) {}

  Vars bind(const Arguments& arguments) && {
    const auto direct = std::min<ptrdiff_t>(code_.co_argcount, std::ssize(arguments.positional));
    std::copy_n(arguments.positional.begin(), direct, parameters_.begin());
    const Vars extra(arguments.positional.begin() + direct, arguments.positional.end());
    var::Dict extra_keywords;
    for (const auto& [name, value] : arguments.keywords) {
      if (!bind_keyword(name, value)) extra_keywords.items.emplace_back(py::str(name), value);
    }
    for (int index = 0; index < std::ssize(parameters_); ++index) {
      if (parameters_[index] == nullptr) parameters_[index] = default_of(index);
      if (parameters_[index] == nullptr) refuse();
      tracer_.name_if_unnamed(parameters_[index], to_utf8(names_[index]));
    }
    add_collector(CO_VARARGS, !extra.empty(), var::Sequence{extra, false});
    add_collector(CO_VARKEYWORDS, !extra_keywords.items.empty(), extra_keywords);
    return std::move(parameters_);
  }

 private:
  [[noreturn]] void refuse() const { throw Unsupported(Why::arguments_do_not_fit, to_utf8(code_.co_name)); }

  bool bind_keyword(const std::string& name, Var value) {
    for (int index = code_.co_posonlyargcount; index < std::ssize(parameters_); ++index) {
      if (to_utf8(names_[index]) != name) continue;
      if (std::exchange(parameters_[index], value) != nullptr) refuse();
      return true;
    }
    return false;
  }

  void add_collector(int flag, bool is_needed, Variable::State collected) {
    if ((code_.co_flags & flag) != 0) {
      parameters_.push_back(tracer_.make(std::move(collected)));
    } else if (is_needed) {
      refuse();
    }
  }

  Var default_of(int index) {
    const py::object name = names_[index];
    const int from_last = code_.co_argcount - 1 - index;
    if (function_.defaults == nullptr) {
      const Slot owner = function_.globals_owner;
      return tracer_.fetch(
          from_last >= 0
              ? Guard{.kind = Kind::fetch_default, .subject = owner, .with = {.position = from_last}}
              : Guard{.kind = Kind::fetch_keyword_default, .subject = owner, .object = name},
          to_utf8(name));
    }
    if (from_last < 0) return find_value(dict_of(tracer_, function_.keyword_defaults), name);
    const Vars defaults = items_of(tracer_, function_.defaults);
    return from_last < std::ssize(defaults) ? defaults[defaults.size() - 1 - from_last] : nullptr;
  }

  Tracer& tracer_;
  const var::Function& function_;
  const PyCodeObject& code_;
  py::tuple names_;
  Vars parameters_;
};

void note_if_inlined(Tracer& tracer, Var callee) {
  Callee* child =
      callee->slot && !tracer.path.frames.empty() ? callee_of(tracer.object_of(callee).ptr()) : nullptr;
  if (child == nullptr) return;
  if (!tracer.options.ignores_modes && child->refuses_inlining(tracer.slots().call())) {
    throw Unsupported(Why::callee_is_eager, child->info().name);
  }
  if (tracer.taken_loop() != nullptr && child->timing() != Callee::Timing::none) {
    // The guard fails once the function has been let go, or has turned out to be brief. On a device, each
    // call that was not inlined would take the loop's arrays to the host and back.
    if (tracer.slots().call().device.is_cpu() &&
        tracer.observe({.kind = Kind::is_timed, .subject = callee->slot.value()})) {
      throw Unsupported(Why::callee_is_timed, child->info().name);
    }
    tracer.counted_in_group.push_back(child->id());
  }
  const bool is_other_library =
      tracer.slots().call().mixing.covers_arrays &&
      library_of(child->info().file) != library_of(tracer.path.frames[0].code->file);
  if (!tracer.observe({.kind = Kind::keeps_mixing, .subject = callee->slot.value()}) || is_other_library) {
    throw Unsupported(Why::callee_has_own_rules, child->info().name);
  }
  tracer.note_inlined(child->id());
}

/// Null unless it is `copy.copy` or `copy.deepcopy` of an array, a scalar or None.
Var copy_of_array(Tracer& tracer, Var callee, const Arguments& arguments) {
  if (!callee->slot || arguments.positional.size() != 1 || !arguments.keywords.empty()) return nullptr;
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "copy");
  const auto is_member = [&](const char* name) {
    return PyDict_GetItemString(PyModule_GetDict(module), name) == tracer.object_of(callee).ptr();
  };
  if (module == nullptr || !PyModule_Check(module) ||
      PyFunction_GET_GLOBALS(tracer.object_of(callee).ptr()) != PyModule_GetDict(module) ||
      (!is_member("copy") && !is_member("deepcopy"))) {
    return nullptr;
  }
  Var original = arguments.positional[0];
  const auto* array = tracer.as<var::Array>(original);
  if (array != nullptr && array->is_tensor) return nullptr;
  if (tracer.is_none(original) || scalar_type_of(tracer, original)) return original;
  return array == nullptr
             ? nullptr
             : call_array_method(tracer, original, "copy", {{tracer.constant(py::str("K"))}, {}});
}

/// "rng.normal" for "self.layers[2].rng.normal", so that one line of source has one reason.
std::string last_names_in(const std::string& label) {
  const size_t subscript = label.rfind("].");
  return subscript == std::string::npos ? label : label.substr(subscript + 2);
}

/// What a method of a list, a dict or an array was before an exit made an object of it. Null for anything
/// else.
Var as_builtin_method(Tracer& tracer, Var callee) {
  PyObject* object = tracer.object_of(callee).ptr();
  PyObject* self = PyCFunction_CheckExact(object) ? PyCFunction_GET_SELF(object) : nullptr;
  if (self == nullptr ||
      (!PyList_CheckExact(self) && !PyDict_CheckExact(self) && !PyArray_CheckExact(self))) {
    return nullptr;
  }
  const py::object name =
      owned(PyUnicode_InternFromString(reinterpret_cast<PyCFunctionObject*>(object)->m_ml->ml_name));
  const auto descriptor = py::reinterpret_borrow<py::object>(_PyType_Lookup(Py_TYPE(self), name.ptr()));
  if (!descriptor || !Py_IS_TYPE(descriptor.ptr(), &PyMethodDescr_Type) ||
      !tracer.observe(
          {.kind = Kind::is_native_method, .subject = callee->slot.value(), .object = descriptor})) {
    return nullptr;
  }
  Var method = load_attribute(
      tracer, load_attribute(tracer, callee, owned(PyUnicode_InternFromString("__self__"))), name);
  return std::holds_alternative<var::Method>(method->state) ? method : nullptr;
}

Var call_object(Tracer& tracer, Var callee, const Arguments& arguments) {
  PyObject* object = tracer.object_of(callee).ptr();
  const Slot slot = callee->slot.value();
  const std::string label = tracer.label_of(callee);
  if (PyMethod_Check(object)) {
    Var self = load_attribute(tracer, callee, owned(PyUnicode_InternFromString("__self__")));
    Var function = load_attribute(tracer, callee, owned(PyUnicode_InternFromString("__func__")));
    // "model.step.__self__" reads better as "model".
    tracer.relabel(self->slot.value(),
                   label.find('.') == std::string::npos ? "self" : label.substr(0, label.rfind('.')));
    tracer.relabel(function->slot.value(), label);
    return call(tracer, function, arguments.with_first(self));
  }
  if (Var method = as_builtin_method(tracer, callee)) return call(tracer, method, arguments);
  if (Var drawn = draw_from_generator(tracer, callee, arguments)) return drawn;
  if (Var special = call_scipy(tracer, callee, arguments)) return special;
  if (std::string_view(Py_TYPE(object)->tp_name) == "PyFunc") {
    return call_declared(tracer, callee, arguments);
  }
  if (is_jit_function(object)) {
    note_if_inlined(tracer, callee);
    const auto is_marked = [&](Var each) { return each->slot && holds_marker(tracer.object_of(each)); };
    if (std::ranges::any_of(arguments.positional, is_marked) ||
        std::ranges::any_of(arguments.keywords, is_marked, &std::pair<std::string, Var>::second)) {
      throw Unsupported(Why::marked_argument, label);
    }
    Var wrapped = tracer.fetch({.kind = Kind::fetch_wrapped, .subject = slot}, label);
    if (wrapped != nullptr) return call(tracer, wrapped, arguments);
  }
  if (Var named = make_named_tuple(tracer, callee, arguments)) return named;
  if (Var state = make_error_state(tracer, callee, arguments)) return state;
  if (Var instance = make_instance(tracer, callee, arguments)) return instance;
  Var result = call_special_method(tracer, callee, "__call__", arguments);
  if (result == nullptr) throw Unsupported(Why::call, last_names_in(label));
  return result;
}

Var lower_constant(Tracer& tracer, const py::object& callee, const std::string& name,
                   const Arguments& arguments) {
  if (name == "_operator.call" && !arguments.positional.empty()) {
    return call(tracer, arguments.positional[0],
                {{arguments.positional.begin() + 1, arguments.positional.end()}, arguments.keywords});
  }
  if (name == "_operator.index" && arguments.positional.size() == 1 && arguments.keywords.empty()) {
    return to_index(tracer, arguments.positional[0], "an index");
  }
  Var result = nullptr;
  if (name.starts_with("numpy.")) {
    result = Py_IS_TYPE(callee.ptr(), &PyUFunc_Type) ? call_ufunc(tracer, callee, arguments)
                                                     : call_numpy_function(tracer, callee, name, arguments);
  } else if (name.starts_with("math.")) {
    result = call_math(tracer, name.substr(name.find('.') + 1), arguments);
    if (result == nullptr) result = call_on_values(tracer, callee, arguments, name);
  } else if (name.starts_with("builtins.")) {
    result = call_builtin(tracer, callee, name.substr(name.find('.') + 1), arguments);
  }
  if (result == nullptr) {
    throw Unsupported(Why::call, name.empty() ? "a constant" : name);
  }
  return result;
}

Var call_method(Tracer& tracer, const var::Method& method, const Arguments& arguments) {
  if (method.function != nullptr) return call(tracer, method.function, arguments.with_first(method.self));
  if (Var none = grow_pythons_list(tracer, method.self, method.name, arguments)) return none;
  if (std::holds_alternative<var::Unread>(method.self->state)) refuse_change(tracer, method.self);
  if (tracer.as<var::Array>(method.self) != nullptr) {
    return lower_or_call(tracer, "." + method.name, py::handle(), arguments.with_first(method.self),
                         [&] { return call_array_method(tracer, method.self, method.name, arguments); });
  }
  if (tracer.as<var::ErrorState>(method.self) != nullptr) {
    return call_error_state_method(tracer, method.self, method.name);
  }
  if (const auto* number = tracer.as<var::Complex>(method.self)) {
    if (!arguments.positional.empty() || !arguments.keywords.empty()) throw Unsupported(Why::python_complex);
    return conjugate_of(tracer, *number);
  }
  if (tracer.as<var::Sparse>(method.self) != nullptr) {
    return call_sparse_method(tracer, method.self, method.name, arguments);
  }
  if (const auto* constant = tracer.as<var::Constant>(method.self)) {
    PyObject* self = constant->value.ptr();
    if (Py_IS_TYPE(self, &PyUFunc_Type)) {
      return lower_or_call(tracer, "ufunc." + method.name, py::handle(), arguments.with_first(method.self),
                           [&] {
                             if (method.name != "reduce" && method.name != "outer") {
                               throw Unsupported(Why::method_call, library_name(self), method.name);
                             }
                             return call_ufunc_method(tracer, constant->value, method.name, arguments);
                           });
    }
    if (!PyUnicode_CheckExact(self) && !PyLong_CheckExact(self) && !PyFloat_CheckExact(self)) {
      throw Unsupported(Why::method_call, "", method.name);
    }
    return call_on_values(tracer, constant->value.attr(method.name.c_str()), arguments, "." + method.name);
  }
  return call_container_method(tracer, method.self, method.name, arguments);
}

}  // namespace

Arguments arguments_of_call(Tracer& tracer) {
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
  return arguments;
}

Var call(Tracer& tracer, Var callee, const Arguments& arguments) {
  if (const auto* function = tracer.as<var::Function>(callee)) {
    if (Var copied = copy_of_array(tracer, callee, arguments)) return copied;
    if (Var result = call_scipy(tracer, callee, arguments)) return result;
    note_if_inlined(tracer, callee);
    Vars parameters = Binding(tracer, callee).bind(arguments);
    if (is_generator_expression(function->code)) return make_generator(tracer, callee, parameters[0]);
    return tracer.make(var::Entering{callee, std::move(parameters)});
  }
  if (const auto* constant = tracer.as<var::Constant>(callee)) {
    const std::string name = library_name(constant->value);
    return lower_or_call(tracer, name, constant->value, arguments,
                         [&] { return lower_constant(tracer, constant->value, name, arguments); });
  }
  if (const auto* method = tracer.as<var::Method>(callee)) return call_method(tracer, *method, arguments);
  if (tracer.as<var::Object>(callee) != nullptr) return call_object(tracer, callee, arguments);
  if (Var result = call_special_method(tracer, callee, "__call__", arguments)) return result;
  throw Unsupported(Why::not_callable);
}

}  // namespace jitscope::python
