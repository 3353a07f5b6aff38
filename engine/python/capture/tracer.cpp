#include "engine/python/capture/tracer.h"

#include <pybind11/stl.h>

#include <algorithm>

#include "engine/python/api/jit_object.h"
#include "engine/python/api/numpy_habits.h"
#include "engine/python/guards/guard_text.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

constexpr size_t deepest_nesting = 64;

bool is_static_type(PyObject* object) {
  return PyType_Check(object) &&
         PyType_HasFeature(reinterpret_cast<PyTypeObject*>(object), Py_TPFLAGS_HEAPTYPE) == 0;
}

py::object constant_value(Tracer& tracer, Var variable, const char* role, size_t depth) {
  tracer.pin(variable);
  if (const auto* constant = tracer.as<var::Constant>(variable)) return constant->value;
  if (role != nullptr && tracer.as<var::Runtime>(variable) != nullptr) {
    throw NeedsConstant(Why::known_at_run_time, role);
  }
  if (const auto* number = tracer.as<var::Complex>(variable)) {
    const py::object parts =
        constant_value(tracer, tracer.tuple({number->real, number->imaginary}), role, depth);
    return parts ? py::handle(reinterpret_cast<PyObject*>(&PyComplex_Type))(*parts) : parts;
  }
  if (const auto* set = tracer.as<var::Set>(variable)) return set_of(py::tuple(py::cast(set->additions)));
  if (const auto* range = tracer.as<var::Range>(variable)) {
    const py::object parts =
        constant_value(tracer, tracer.tuple({range->start, range->stop, range->step}), role, depth);
    return parts ? py::handle(reinterpret_cast<PyObject*>(&PyRange_Type))(*parts) : parts;
  }
  if (const auto* array = tracer.as<var::Array>(variable); array != nullptr && role != nullptr) {
    if (array->is_tensor) throw Unsupported(Why::value_is_tensor, role);
    if (array->frozen) return array->frozen;
    if (!array->is_scalar || !variable->slot) throw Unsupported(Why::depends_on_data, role);
    auto value = py::reinterpret_borrow<py::object>(tracer.object_of(variable));
    tracer.observe({.kind = Kind::equals, .subject = variable->slot.value(), .object = value});
    return value;
  }
  const auto* sequence = tracer.as<var::Sequence>(variable);
  const auto* slice = tracer.as<var::Slice>(variable);
  if ((sequence == nullptr && slice == nullptr) || depth > deepest_nesting) return {};
  py::list items;
  for (Var item : sequence != nullptr ? sequence->items : slice->parts) {
    const py::object value = constant_value(tracer, item, role, depth + 1);
    if (!value) return {};
    items.append(value);
  }
  if (slice != nullptr) return owned(PySlice_New(items[0].ptr(), items[1].ptr(), items[2].ptr()));
  return sequence->is_list ? py::object(items) : py::tuple(items);
}

}  // namespace

std::string library_name(py::handle object) {
  PyObject* raw = object.ptr();
  const auto attribute = [&](const char* name) {
    const py::object text = py::getattr(object, name, py::none());
    return PyUnicode_CheckExact(text.ptr()) ? to_utf8(text) : "";
  };
  if (Py_IS_TYPE(raw, &PyUFunc_Type)) {
    const char* name = reinterpret_cast<PyUFuncObject*>(raw)->name;
    return py::getattr(numpy().core, name, py::none()).is(object) ? std::string("numpy.") + name : "";
  }
  bool genuine = is_static_type(raw) || is_limits_class(raw) || is_array_function(raw);
  if (PyCFunction_Check(raw)) {
    PyObject* self = PyCFunction_GET_SELF(raw);
    genuine = self == nullptr || PyModule_CheckExact(self);
  } else if (is_python_function(raw)) {
    // functools.wraps copies the names of a function, but not its globals.
    PyObject* module =
        PyDict_GetItemString(reinterpret_cast<PyFunctionObject*>(raw)->func_globals, "__name__");
    genuine = module != nullptr && PyUnicode_Check(module) && to_utf8(module).starts_with("numpy.");
  }
  if (!genuine) return "";
  const std::string module = attribute("__module__");
  // From Python 3.15, `math` takes some functions from there.
  if (module == "math.integer") return "math." + attribute("__name__");
  return (module.starts_with("numpy._core") ? "numpy" : module) + "." + attribute("__name__");
}

Tracer::Tracer(Slots& slots, const Widener& widens, CodeCache& code_cache, RetraceHints& hints_so_far,
               Options how)
    : options(how), codes(code_cache), hints(hints_so_far), slots_(slots), widens_(widens) {
  slots.forget_fetched();
  guards_.labels.resize(slots.size());
  guards_.labels[0] = "the callee";
  const VectorCall& call = slots.call();
  // No device has NumPy's loops, so choosing one is choosing other last bits.
  builder.math = call.device.is_cpu() ? call.math : Math::fast;
  builder.prefers_gathers = call.device.kind == Device::Kind::cuda;
  if (builder.math == Math::exact && is_numpy_imported()) builder.sum_cuts = sum_cuts_of_numpy();
  keep({.kind = Kind::call_shape,
        .with = {.code = call.shape_code()},
        .object = call.keywords() == 0 ? py::tuple() : py::reinterpret_borrow<py::tuple>(call.keyword_names)},
       "the arguments");
}

Var Tracer::constant(py::handle value) {
  if (PyArray_Check(value.ptr())) throw Unsupported(Why::constant_op_gives_array);
  if (PySlice_Check(value.ptr())) {
    return make(var::Slice{
        {constant(value.attr("start")), constant(value.attr("stop")), constant(value.attr("step"))}});
  }
  if (!PyTuple_CheckExact(value.ptr()) && !PyList_CheckExact(value.ptr())) {
    return make(var::Constant{py::reinterpret_borrow<py::object>(value)});
  }
  Vars items;
  for (const py::handle item : value) items.push_back(constant(item));
  return make(var::Sequence{std::move(items), PyList_CheckExact(value.ptr()) != 0});
}

bool Tracer::keep(Guard guard, const std::string& subject) {
  guard.expected = guard.test(slots_);
  GuardNote note{.subject = subject, .fact = describe_fact(guard, guard.expected, slots_, guards_.labels)};
  if (!path.frames.empty()) {
    note.file = path.frames.back().code->file;
    note.line = path.frames.back().line();
  }
  guards_.notes.push_back(std::move(note));
  return guards_.checks.emplace_back(std::move(guard)).expected;
}

bool Tracer::observe(Guard guard, const std::string& subject) {
  const auto [known, is_new] =
      already_tested_.try_emplace({guard.kind, guard.subject, guard.other, guard.with, guard.object.ptr()});
  if (is_new) known->second.first = keep(std::move(guard), subject);
  return known->second.first;
}

bool Tracer::observe(Guard guard) {
  const std::string subject = label_of(guard.subject);
  return observe(std::move(guard), subject);
}

Var Tracer::fetch(Guard guard, const std::string& label) {
  const auto [known, is_new] =
      already_tested_.try_emplace({guard.kind, guard.subject, guard.other, guard.with, guard.object.ptr()});
  const Mark mark = guard.kind == Kind::fetch_constant ? Mark::none : mark_of(guard.subject);
  if (is_new && keep(std::move(guard), label)) {
    guards_.labels.push_back(label);
    if (mark == Mark::varies || mark == Mark::varies_in_length) {
      inherited_marks_[slots_.size() - 1] = Mark::varies;
    }
    if (mark == Mark::item_of_a_loop) inherited_marks_[slots_.size() - 1] = mark;
    known->second.second = passed(slots_.size() - 1);
  }
  if (Var found = known->second.second;
      found != nullptr && found->slot && is_lazy_import(slots_[*found->slot])) {
    // Its guard fails once Python has done the import.
    look_at(found);
    throw Unsupported(Why::import_statement);
  }
  return known->second.second;
}

void Tracer::name_if_unnamed(Var variable, const std::string& label) {
  if (variable->slot && label_of(variable).empty()) guards_.labels[variable->slot.value()] = label;
}

void Tracer::note_resumed_frame(const Code& code, int instruction) {
  const bool is_an_entry = slots_.call().place != 0;
  if (!is_an_entry) place_ += std::to_string(instruction) + ":";
  starts_in_loop_ = starts_in_loop_ || code.is_in_loop(instruction);
}

uint32_t Tracer::add_scope(Scope scope) {
  scopes_.push_back(std::move(scope));
  return static_cast<uint32_t>(scopes_.size() - 1);
}

CapturedGraph Tracer::take_graph_parts() {
  return {.extent_inputs = extent_inputs_, .scopes = std::move(scopes_), .exits = std::move(exits_)};
}

void Tracer::begin_op(std::string name) {
  if (options.single_op) return builder.begin_site({std::move(name)});
  if (path.frames.empty()) throw Unsupported(Why::not_python);
  builder.begin_site(
      {std::move(name), path.frames.back().line(), path.frames.back().scope, path.ignored_errors()});
}

void Tracer::pin(Var variable) {
  if (as<var::Number>(variable) == nullptr) return;
  const auto value = py::reinterpret_borrow<py::object>(object_of(variable));
  observe({.kind = Kind::equals, .subject = variable->slot.value(), .object = value});
  variable->state = var::Constant{value};
}

ValueId Tracer::input_for(Var number, DType dtype) {
  const std::string label = label_of(number);
  Var scalar = fetch(
      {.kind = Kind::fetch_as_scalar, .subject = number->slot.value(), .with = {.dtype = dtype}}, label);
  if (scalar == nullptr) throw Unsupported(Why::input_does_not_fit, label, name_of(dtype));
  return as<var::Array>(scalar)->id;
}

Var Tracer::length_of(Var sequence) {
  Var length = fetch({.kind = Kind::fetch_length, .subject = sequence->slot.value()},
                     "len(" + label_of(sequence) + ")");
  computed_.insert(length->slot.value());
  return length;
}

Var Tracer::compute(py::handle function, const Vars& operands) {
  bool varies = false;
  for (Var operand : operands) {
    const auto* constant = as<var::Constant>(operand);
    PyObject* raw = constant == nullptr ? Py_None : constant->value.ptr();
    const bool is_real = PyLong_CheckExact(raw) || PyBool_Check(raw) || PyFloat_CheckExact(raw);
    if (!is_real && as<var::Number>(operand) == nullptr) return nullptr;
    varies = varies || !is_real;
  }
  if (!varies || operands.size() > 2) return nullptr;

  Vars held = operands;
  std::string names;
  for (Var& operand : held) {
    if (!operand->slot) {
      const py::object& value = as<var::Constant>(operand)->value;
      operand = fetch({.kind = Kind::fetch_constant, .object = value}, describe(value));
    }
    names +=
        (names.empty() ? "" : ", ") + (computed_.contains(operand->slot.value()) ? "…" : label_of(operand));
  }
  const std::string label = to_utf8(function.attr("__name__")) + "(" + names + ")";
  Var result = fetch({.kind = Kind::fetch_computed,
                      .subject = held.front()->slot.value(),
                      .other = held.back()->slot.value(),
                      .with = {.count = std::ssize(held)},
                      .object = py::reinterpret_borrow<py::object>(function)},
                     label);
  if (result == nullptr) throw Unsupported(Why::number_raises, label);
  computed_.insert(result->slot.value());
  return result;
}

bool Tracer::is_none(Var variable) {
  const auto* constant = as<var::Constant>(variable);
  return constant != nullptr && constant->value.is_none();
}

py::object Tracer::known_value(Var variable) { return constant_value(*this, variable, nullptr, 0); }

py::object Tracer::value_of(Var variable, const char* role) {
  py::object value = constant_value(*this, variable, role, 0);
  if (!value) throw Unsupported(Why::value_unknown, role);
  return value;
}

int64_t Tracer::integer_of(Var variable, const char* role) {
  if (const auto* array = as<var::Array>(variable); array != nullptr && array->is_tensor && variable->slot) {
    variable = fetch_payload(variable->slot.value(), "");
  }
  const py::object value = value_of(variable, role);
  const bool is_frozen = PyArray_CheckExact(value.ptr()) && PyArray_ISINTEGER(as_array(value));
  if (!PyLong_CheckExact(value.ptr()) && !PyArray_IsScalar(value.ptr(), Integer) && !is_frozen) {
    throw Unsupported(Why::not_one_integer, role);
  }
  const Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return integer;
}

}  // namespace jitscope::python
