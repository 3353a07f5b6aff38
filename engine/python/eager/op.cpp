#include "engine/python/eager/op.h"

#include <array>
#include <map>
#include <unordered_map>

#include "engine/python/api/imports.h"
#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using OpForm = Op::Form;

const Op& interned(Op op) {
  // Never destroyed, because tensors may outlive the statics.
  static auto& known = *new std::map<std::tuple<OpForm, std::string, ops::Role, bool>, Op>;
  const auto [found, is_new] = known.try_emplace({op.form, op.name, op.traits.role, op.traits.is_ufunc}, op);
  if (is_new) op.object.inc_ref();
  return found->second;
}

py::object from_operator_module(const std::string& name) {
  return import_module("_operator").attr(name.c_str());
}

/// Only NumPy's own are in the op table.
ops::Traits traits_of(py::handle function, const std::string& method) {
  const std::string full_name = library_name(function);
  if (full_name == "builtins.divmod") return ops::traits_of_ufunc("divmod", 2);
  if (!full_name.starts_with("numpy.")) return {};
  const std::string name = full_name.substr(full_name.find('.') + 1);
  if (!Py_IS_TYPE(function.ptr(), &PyUFunc_Type)) return traits_of_function(name);
  return ops::traits_of_ufunc(name, reinterpret_cast<PyUFuncObject*>(function.ptr())->nin, method);
}

}  // namespace

Var Op::trace(Tracer& tracer, const Arguments& arguments) const {
  const Vars& given = arguments.positional;
  Var callee = tracer.passed(0);
  tracer.relabel(0, name);
  switch (form) {
    case OpForm::operate:
    case OpForm::operate_in_place: return operate(tracer, symbol, given, form == OpForm::operate_in_place);
    case OpForm::function: return call(tracer, callee, arguments);
    case OpForm::ufunc_method:
      if (tracer.as<var::Constant>(callee) == nullptr) {
        throw Unsupported(Why::call, name);
      }
      return call(tracer, tracer.make(var::Method{callee, to_utf8(object)}), arguments);
    case OpForm::method:
      return call(tracer, load_attribute(tracer, given[0], py::reinterpret_borrow<py::object>(object)),
                  {{given.begin() + 1, given.end()}, arguments.keywords});
    case OpForm::load_item: return load_item(tracer, given[0], given[1]);
    case OpForm::store_item: break;
  }
  store_item(tracer, given[0], given[1], given[2]);
  return tracer.constant(py::none());
}

py::object Op::run_in_numpy(const VectorCall& call) const {
  if (form == OpForm::method) {
    return owned(
        PyObject_VectorcallMethod(object.ptr(), call.arguments, call.positional, call.keyword_names));
  }
  const py::object bound = form == OpForm::ufunc_method ? py::getattr(call.callable, object) : py::object();
  PyObject* callable = form == OpForm::function ? call.callable : object.ptr();
  return owned(PyObject_Vectorcall(bound ? bound.ptr() : callable, call.arguments, call.positional,
                                   call.keyword_names));
}

const Op& Op::of_operator(Operator symbol, bool in_place) {
  static std::array<std::array<const Op*, 2>, static_cast<size_t>(Operator::absolute) + 1> known{};
  const Op*& op = known[static_cast<size_t>(symbol)][in_place ? 1 : 0];
  if (op != nullptr) return *op;
  const auto& [function, ufunc] = info_of(symbol);
  const std::string_view plain = function;
  const py::object does_it =
      from_operator_module(in_place ? "i" + std::string(plain.substr(0, plain.find('_'))) : function);
  op = &interned({in_place ? OpForm::operate_in_place : OpForm::operate, ufunc,
                  ops::traits_of_ufunc(ufunc, is_unary(symbol) ? 1 : 2), symbol, does_it});
  return *op;
}

const Op& Op::of_function(py::handle function) {
  static auto& of_libraries = *new std::unordered_map<PyObject*, const Op*>;
  if (const auto known = of_libraries.find(function.ptr()); known != of_libraries.end()) {
    return *known->second;
  }
  const std::string full_name = library_name(function);
  const std::string name = full_name.empty()
                               ? to_utf8(py::str(py::getattr(function, "__name__", py::str("function"))))
                               : full_name.substr(full_name.find('.') + 1);
  const Op& op = interned({.name = name, .traits = traits_of(function, "")});
  // Others may be made on the fly, and must be free to die.
  if (!full_name.empty()) of_libraries.emplace(function.inc_ref().ptr(), &op);
  return op;
}

const Op& Op::of_ufunc_method(py::handle ufunc, const std::string& method) {
  static auto& known = *new std::map<std::pair<const Op*, std::string>, const Op*>;
  const Op& plain = of_function(ufunc);
  const Op*& op = known[{&plain, method}];
  if (op != nullptr) return *op;
  const py::object name = owned(PyUnicode_InternFromString(method.c_str()));
  op = &interned({.form = OpForm::ufunc_method,
                  .name = plain.name + "." + method,
                  .traits = traits_of(ufunc, method),
                  .object = name});
  return *op;
}

const Op& Op::of_method(const std::string& name) {
  const py::object interned_name = owned(PyUnicode_InternFromString(name.c_str()));
  return interned(
      {.form = OpForm::method, .name = name, .traits = traits_of_function(name), .object = interned_name});
}

const Op& Op::of_subscript(Subscript kind) {
  constexpr std::array names{"index", "gather", "set item", "assign", "scatter"};
  static std::array<const Op*, names.size()> known{};
  const Op*& op = known[static_cast<size_t>(kind)];
  if (op != nullptr) return *op;
  const bool stores = kind >= Subscript::set_item;
  const bool is_hosts = kind == Subscript::index || kind == Subscript::set_item;
  const py::object does_it = from_operator_module(stores ? "setitem" : "getitem");
  op = &interned({.form = stores ? OpForm::store_item : OpForm::load_item,
                  .name = names[static_cast<size_t>(kind)],
                  .traits = {.role = is_hosts ? ops::Role::structural : ops::Role::exact},
                  .object = does_it});
  return *op;
}

}  // namespace jitscope::python
