#include "engine/python/eager/interception.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <unordered_map>
#include <utility>

#include "engine/ops/mixed_precision.h"
#include "engine/python/api/tensor.h"
#include "engine/python/eager/direct_calls.h"
#include "engine/python/eager/executor.h"
#include "engine/python/eager/payloads.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {
namespace {

using FastMethod = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);

constexpr size_t most_hooked_methods = 24;

/// A function pointer of NumPy's, and what takes its place.
struct Patch {
  void* place;
  void* original;
  void* hook;
};

struct HookedMethod {
  std::string name;
  PyCFunction original = nullptr;
  /// Null for a method of ufuncs, whose op depends on the ufunc.
  const Op* op = nullptr;
};

struct Hooks {
  std::vector<Patch> patches;
  std::unordered_map<PyObject*, vectorcallfunc> functions;
  std::vector<HookedMethod> methods;
  PyNumberMethods numbers{};

  template <class Pointer>
  void add(Pointer& place, Pointer hook) {
    patches.push_back({&place, reinterpret_cast<void*>(place), reinterpret_cast<void*>(hook)});
  }
};

/// Never destroyed, because a subclass of ndarray may have copied a hook.
const Hooks* hooks = nullptr;
int64_t interceptions = 0;

bool has_float_array(PyObject* object, int depth) {
  if (is_tensor(object)) object = payload_of(object);
  if (PyArray_CheckExact(object)) {
    return PyArray_ISFLOAT(as_array(object)) && PyArray_NDIM(as_array(object)) > 0;
  }
  if (!is_list_or_tuple(object) || depth == ops::deepest_cast_input) return false;
  return std::ranges::any_of(std::span(PySequence_Fast_ITEMS(object), Py_SIZE(object)),
                             [&](PyObject* item) { return has_float_array(item, depth + 1); });
}

bool is_covered() { return CallStack::of_this_thread().scope.mixing(global_settings()).covers_arrays; }

/// An op with a tensor among its inputs reaches the executor by NumPy's own protocols.
bool is_for_executor(const Op& op, const VectorCall& call) {
  const std::span arguments(call.arguments, call.size());
  const bool joins_tensors =
      op.traits.joins && call.positional > 0 && is_list_or_tuple(arguments[0]) &&
      std::ranges::any_of(std::span(PySequence_Fast_ITEMS(arguments[0]), Py_SIZE(arguments[0])), is_tensor);
  return op.traits.mixes_precision() && !joins_tensors && std::ranges::none_of(arguments, is_tensor) &&
         std::ranges::any_of(arguments, [](PyObject* each) { return has_float_array(each, 0); }) &&
         is_direct_call();
}

/// Nothing if NumPy is to do it; otherwise the result, or null with an error set.
template <class... Given>
std::optional<PyObject*> intercept_method(const HookedMethod& method, PyObject* self, Given... given) {
  try {
    if (!is_covered() || (method.op != nullptr && !PyArray_CheckExact(self))) return std::nullopt;
    const Op& op = method.op != nullptr ? *method.op : Op::of_ufunc_method(self, method.name);
    const FlatCall flat(method.op != nullptr ? Py_None : self, method.op != nullptr ? self : nullptr,
                        given...);
    if (!is_for_executor(op, flat.call())) return std::nullopt;
    return execute(op, flat.call(), Results::arrays).release().ptr();
  } catch (const std::exception&) {
    return set_python_error();
  }
}

template <class Signature>
Signature original_of(const HookedMethod& method) {
  return reinterpret_cast<Signature>(reinterpret_cast<void (*)()>(method.original));
}

template <size_t index>
PyObject* fast_method_hook(PyObject* self, PyObject* const* arguments, Py_ssize_t positional,
                           PyObject* names) {
  const HookedMethod& method = hooks->methods[index];
  const std::optional<PyObject*> result =
      intercept_method(method, self, arguments, static_cast<size_t>(positional), names);
  return result ? *result : original_of<FastMethod>(method)(self, arguments, positional, names);
}

template <size_t index>
PyObject* tuple_method_hook(PyObject* self, PyObject* positional, PyObject* keywords) {
  const HookedMethod& method = hooks->methods[index];
  const std::optional<PyObject*> result = intercept_method(method, self, positional, keywords);
  return result ? *result : original_of<PyCFunctionWithKeywords>(method)(self, positional, keywords);
}

PyObject* function_hook(PyObject* function, PyObject* const* arguments, size_t nargsf, PyObject* names) {
  try {
    const VectorCall call{function, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)), names};
    if (is_covered() && is_for_executor(Op::of_function(function), call)) {
      return execute(Op::of_function(function), call, Results::arrays).release().ptr();
    }
  } catch (const std::exception&) {
    return set_python_error();
  }
  return hooks->functions.find(function)->second(function, arguments, nargsf, names);
}

/// Operators call ufuncs, but may first turn a large temporary into the output, which is never cast. A second
/// reference prevents that.
template <auto slot, class... Operands>
PyObject* without_reuse(Operands... operands) {
  (Py_INCREF(operands), ...);
  PyObject* result = (hooks->numbers.*slot)(operands...);
  (Py_DECREF(operands), ...);
  return result;
}

void hook_function(Hooks& found, py::handle function) {
  if (!Op::of_function(function).traits.mixes_precision()) return;
  auto& place = *reinterpret_cast<vectorcallfunc*>(reinterpret_cast<char*>(function.ptr()) +
                                                   Py_TYPE(function.ptr())->tp_vectorcall_offset);
  if (found.functions.emplace(function.ptr(), place).second) found.add(place, function_hook);
}

template <size_t... indices>
void hook_method(Hooks& found, PyTypeObject& type, const std::string& name,
                 std::index_sequence<indices...> /*all*/) {
  PyObject* descriptor = _PyType_Lookup(&type, py::str(name).ptr());
  if (descriptor == nullptr || !Py_IS_TYPE(descriptor, &PyMethodDescr_Type)) return;
  PyMethodDef& method = *reinterpret_cast<PyMethodDescrObject*>(descriptor)->d_method;
  const bool is_fast = method.ml_flags == (METH_FASTCALL | METH_KEYWORDS);
  expect(is_fast || method.ml_flags == (METH_VARARGS | METH_KEYWORDS),
         "a NumPy method has a new calling convention");
  const auto hook = std::array{
      (is_fast ? as_c_function(fast_method_hook<indices>) : as_c_function(tuple_method_hook<indices>))...};
  found.add(method.ml_meth, hook.at(found.methods.size()));
  found.methods.push_back({name, method.ml_meth, &type == &PyArray_Type ? &Op::of_method(name) : nullptr});
}

template <auto... slots>
void hook_operators(Hooks& found) {
  (found.add<std::remove_reference_t<decltype(found.numbers.*slots)>>(PyArray_Type.tp_as_number->*slots,
                                                                      without_reuse<slots>),
   ...);
}

Hooks find_hooks() {
  constexpr auto every_hook = std::make_index_sequence<most_hooked_methods>();
  Hooks found;
  for (const py::handle member : py::list(numpy().core.attr("__dict__").attr("values")())) {
    if (Py_IS_TYPE(member.ptr(), &PyUFunc_Type)) hook_function(found, member);
  }
  for (const ops::Traits& traits : ops::function_traits()) {
    if (!traits.mixes_precision()) continue;
    const std::string name(traits.name);
    const size_t dot = name.find('.');
    const py::object owner = dot == std::string::npos ? py::reinterpret_borrow<py::object>(numpy().module)
                                                      : numpy().module.attr(name.substr(0, dot).c_str());
    // An older NumPy lacks some.
    const py::object function = py::getattr(owner, name.substr(dot + 1).c_str(), py::none());
    if (is_array_function(function.ptr())) hook_function(found, function);
    hook_method(found, PyArray_Type, name, every_hook);
  }
  for (const char* name : {"reduce", "accumulate", "reduceat", "outer"}) {
    hook_method(found, PyUFunc_Type, name, every_hook);
  }
  using N = PyNumberMethods;
  found.numbers = *PyArray_Type.tp_as_number;
  hook_operators<&N::nb_add, &N::nb_subtract, &N::nb_multiply, &N::nb_true_divide, &N::nb_floor_divide,
                 &N::nb_remainder, &N::nb_power, &N::nb_negative, &N::nb_positive, &N::nb_absolute>(found);
  return found;
}

void apply_patches(void* Patch::* which) {
  for (const Patch& patch : hooks->patches) {
    std::memcpy(patch.place, static_cast<const void*>(&(patch.*which)), sizeof(void*));
  }
}

struct AutocastBlock {
  std::optional<Precision> outer;
  /// Not an Interception, because a thread that ends inside the block has no lock to undo that under.
  bool intercepts = false;
};

thread_local std::vector<AutocastBlock> autocast_blocks;

void begin_intercepting() {
  if (hooks == nullptr) {
    // Another thread may get in meanwhile, and then this one has seen its hooks.
    Hooks found = find_hooks();
    if (hooks == nullptr) hooks = new Hooks(std::move(found));
  }
  if (interceptions++ == 0) apply_patches(&Patch::hook);
}

void end_intercepting() {
  if (--interceptions == 0) apply_patches(&Patch::original);
}

}  // namespace

Interception::Interception() { begin_intercepting(); }

Interception::~Interception() { end_intercepting(); }

void enter_autocast(Precision precision) {
  OpScope& scope = CallStack::of_this_thread().scope;
  const bool intercepts = scope.covers_arrays && precision != Precision::keep;
  if (intercepts) begin_intercepting();
  autocast_blocks.push_back({std::exchange(scope.precision, precision), intercepts});
}

void leave_autocast() {
  if (autocast_blocks.empty()) {
    throw UserError("this thread is in no autocast block; end a block on the thread that began it");
  }
  if (autocast_blocks.back().intercepts) end_intercepting();
  CallStack::of_this_thread().scope.precision = autocast_blocks.back().outer;
  autocast_blocks.pop_back();
}

}  // namespace jitscope::python
