// The part of Tracer that looks at the caller's objects, and guards what it sees.

#include <algorithm>

#include "engine/python/api/jit_object.h"
#include "engine/python/api/plain_dicts.h"
#include "engine/python/api/residents.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/api/tensor.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/capture/sparse_reading.h"
#include "engine/python/capture/tracer.h"
#include "engine/python/guards/guard_text.h"
#include "engine/python/guards/layout_class.h"

namespace jitscope::python {
namespace {

using Kind = Guard::Kind;

constexpr Bounds any_extent{2, 0x1p48L};

bool is_plain_value(PyObject* object) {
  return object == Py_None || object == Py_Ellipsis || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyComplex_CheckExact(object) || PyUnicode_CheckExact(object);
}

}  // namespace

void Tracer::look_at(Var variable) {
  if (!std::holds_alternative<var::Unread>(variable->state)) return;
  const Slot slot = variable->slot.value();
  name_if_unnamed(variable, "argument " + std::to_string(slot));
  PyObject* object = slots_[slot];
  if (const auto earlier = reached_.find(object); earlier != reached_.end()) {
    observe({.kind = Kind::is_same, .subject = slot, .other = earlier->second->slot.value()});
    *variable = *earlier->second;
    return;
  }
  variable->state = classify(slot);
  const bool is_mutable = PyArray_CheckExact(object) || std::holds_alternative<var::Object>(variable->state);
  if (is_mutable) reached_.emplace(object, variable);
}

void Tracer::guard_type(Var variable) {
  const py::handle type = py::type::handle_of(object_of(variable));
  observe({.kind = Kind::has_type,
           .subject = variable->slot.value(),
           .object = owned(PyWeakref_NewRef(type.ptr(), nullptr))});
}

Variable::State Tracer::classify(Slot slot) {
  PyObject* raw = slots_[slot];
  const auto object = py::reinterpret_borrow<py::object>(raw);
  if (PyArray_CheckExact(raw)) return options.single_op ? read_array_of_any_size(slot) : read_array(slot);
  if (is_input(slot)) {
    guard_type(passed(slot));
    if (PyBool_Check(raw)) return var::Runtime{input_for(passed(slot), DType::boolean)};
    return var::Number{};
  }
  if (PyComplex_CheckExact(raw) && !options.single_op) return read_complex(slot);
  if (is_plain_value(raw)) {
    observe({.kind = Kind::equals, .subject = slot, .object = object});
    return var::Constant{object};
  }
  if ((PyArray_DescrCheck(raw) && PyTypeNum_ISNUMBER(reinterpret_cast<PyArray_Descr*>(raw)->type_num)) ||
      !library_name(object).empty()) {
    observe({.kind = Kind::is_object, .subject = slot, .object = object});
    return var::Constant{object};
  }
  if (is_python_function(raw)) {
    const auto code = py::reinterpret_borrow<py::object>(code_of(raw));
    observe({.kind = Kind::has_code, .subject = slot, .object = code});
    return var::Function{.code = code, .globals_owner = slot};
  }
  guard_type(passed(slot));
  if (is_tensor(raw)) return read_tensor(slot);
  if (const std::optional<SparseFormat> format = sparse_format_of(raw)) {
    return read_sparse(*this, slot, *format);
  }
  if (PyArray_CheckAnyScalarExact(raw)) {
    const py::object descriptor = owned(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(raw)));
    const std::optional<DType> dtype =
        dtype_from_number(reinterpret_cast<PyArray_Descr*>(descriptor.ptr())->type_num);
    if (!dtype) return var::Object{};
    const ValueId id = builder.input(*dtype, {});
    inputs_.emplace(id, slot);
    return var::Array{id, true};
  }
  const bool is_sequence = PyTuple_CheckExact(raw) || PyList_CheckExact(raw);
  if ((is_sequence && !hints.unguarded_containers.contains(raw) && !has_free_length(slot)) ||
      is_plain_dict(raw) || PySlice_Check(raw) || PyRange_Check(raw)) {
    return read_container(slot);
  }
  return var::Object{};
}

Variable::State Tracer::read_complex(Slot slot) {
  guard_type(passed(slot));
  const std::string label = guards_.labels[slot];
  const auto part = [&](const char* name) {
    return fetch(
        {.kind = Kind::fetch_attribute, .subject = slot, .object = owned(PyUnicode_InternFromString(name))},
        label + "." + name);
  };
  const var::Complex number{part("real"), part("imag")};
  // Where Python has just computed it, its parts are as fresh as a float would be.
  if (is_resumed() && slot <= slots_.call().size() && !steady_.contains(slot)) {
    for (Var each : {number.real, number.imaginary}) inherited_marks_[each->slot.value()] = Mark::varies;
  }
  const bool is_real_fixed = as<var::Constant>(number.real) != nullptr;
  if (as<var::Constant>(number.imaginary) == nullptr || !is_real_fixed) return number;
  return var::Constant{py::reinterpret_borrow<py::object>(slots_[slot])};
}

Var Tracer::fetch_payload(Slot tensor, const std::string& label) {
  const Device home = home_of(payload_of(slots_[tensor]));
  has_resident_ = has_resident_ || !home.is_cpu();
  return fetch({.kind = Kind::fetch_payload, .subject = tensor, .with = {.device = home}}, label);
}

Variable::State Tracer::read_tensor(Slot slot) {
  Var payload = fetch_payload(slot, std::string(guards_.labels[slot]));
  look_at(payload);
  Variable::State state = payload->state;
  if (auto* array = std::get_if<var::Array>(&state)) array->is_tensor = true;
  if (auto* sparse = std::get_if<var::Sparse>(&state)) sparse->is_tensor = true;
  return state;
}

Mark Tracer::mark_of(Slot slot) const {
  const VectorCall& call = slots_.call();
  if (slot >= 1 && slot <= call.size()) return call.marks == nullptr ? Mark::none : call.marks[slot - 1];
  const auto inherited = inherited_marks_.find(slot);
  return inherited == inherited_marks_.end() ? Mark::none : inherited->second;
}

bool Tracer::ask(SymbolSource source, const std::string& name, bool is_marked) {
  const auto known = std::ranges::find(guards_.sources, source);
  if (known != guards_.sources.end()) return guards_.symbols[known - guards_.sources.begin()].is_wanted;
  Symbol symbol{
      .name = place_ + name, .kind = source.kind, .value = source.read(slots_), .is_marked = is_marked};
  symbol.is_argument = symbol.is_number() && source.slot <= slots_.call().size();
  symbol.is_wanted = is_marked || widens_(symbol);
  guards_.sources.push_back(source);
  return guards_.symbols.emplace_back(std::move(symbol)).is_wanted;
}

bool Tracer::is_input(Slot slot) {
  PyObject* object = slots_[slot];
  if (PyBool_Check(object)) return mark_of(slot) == Mark::varies && !computed_.contains(slot);
  if (!PyLong_CheckExact(object) && !PyFloat_CheckExact(object)) return false;
  const bool is_passed = slot <= slots_.call().size();
  // What Python has just computed is seldom the same twice.
  const bool is_fresh =
      is_resumed() && is_passed && !steady_.contains(slot) && (starts_in_loop_ || PyFloat_CheckExact(object));
  const Symbol::Kind kind = PyLong_CheckExact(object) ? Symbol::Kind::integer : Symbol::Kind::real;
  const bool is_marked =
      mark_of(slot) == Mark::varies || (mark_of(slot) == Mark::item_of_a_loop && PyFloat_CheckExact(object));
  const std::string_view label = guards_.labels[slot];
  const bool is_carried = !is_passed && hints.assigned_names.contains(label.substr(label.rfind('.') + 1));
  return computed_.contains(slot) ||
         ask({.slot = slot, .kind = kind}, guards_.labels[slot], is_marked || is_fresh || is_carried);
}

bool Tracer::has_free_length(Slot slot) {
  return ask({.slot = slot, .kind = Symbol::Kind::length}, "len(" + guards_.labels[slot] + ")",
             PyObject_Size(slots_[slot]) > most_container_items || mark_of(slot) == Mark::varies_in_length);
}

void Tracer::read_cursor(Var variable) {
  guard_type(variable);
  const std::string label = label_of(variable);
  const Slot all =
      fetch({.kind = Kind::fetch_cursor_parts, .subject = variable->slot.value()}, label)->slot.value();
  observe({.kind = Kind::has_length, .subject = all, .with = {.count = Py_SIZE(slots_[all])}});
  var::Iterator iterator{.is_looped = true};
  for (Py_ssize_t index = 0; index < Py_SIZE(slots_[all]); ++index) {
    Var part = fetch({.kind = Kind::fetch_item, .subject = all, .with = {.position = index}},
                     label + "[" + std::to_string(index) + "]");
    computed_.insert(part->slot.value());
    if (is_cursor(object_of(part).ptr())) read_cursor(part);
    if (index == 0) {
      iterator.kind = static_cast<IteratorKind>(integer_of(part, "a kind"));
    } else {
      iterator.parts.push_back(part);
    }
  }
  // The cursor itself is dropped, and each exit makes a new one.
  *variable = {std::move(iterator), std::nullopt};
}

ArrayFacts Tracer::widened_facts(Slot slot) {
  ArrayFacts exact = ArrayFacts::of(as_array(slots_[slot]));
  if (mark_of(slot) == Mark::constant) return exact;
  ArrayFacts wide = exact;
  wide.spans.assign(exact.shape.size(), -1);
  bool is_any_free = false;
  bool is_regular = true;
  int inner = -1;
  for (const size_t axis : exact.innermost_first()) {
    const npy_intp extent = exact.shape[axis];
    const std::string subject = guards_.labels[slot] + ".shape[" + std::to_string(axis) + "]";
    // An axis outside a free one must span it exactly.
    if (is_any_free) {
      wide.spans[axis] = inner;
      is_regular = is_regular && exact.strides[axis] == exact.strides[inner] * exact.shape[inner];
    }
    if (ask({slot, static_cast<int>(axis), Symbol::Kind::extent}, subject, false) && extent >= 2) {
      wide.shape[axis] = ArrayFacts::any_extent;
      is_any_free = true;
    }
    is_regular = is_regular && extent > 0 && exact.strides[axis] != 0;
    inner = static_cast<int>(axis);
  }
  return is_any_free && is_regular && !hints.fixes_sizes && !hints.joins_overlaps ? wide : exact;
}

Size Tracer::add_extent_input(ExtentInput input) {
  input.value = builder.input(DType::int64, {});
  if (input.kind != ExtentInput::Kind::gap) {
    builder.set_bounds(input.value,
                       {input.kind == ExtentInput::Kind::count ? 0 : any_extent.low, any_extent.high});
  }
  return Size::symbol(extent_inputs_.emplace_back(input).value);
}

Size Tracer::extent_of(Slot slot, int axis) {
  has_input_sizes_ = true;
  const ExtentInput own{.array = slot, .axis = axis};
  if (options.single_op && !options.single_op->merges_extents) return add_extent_input(own);
  // Extents that are equal now most likely must be, and one symbol lets their loops fuse.
  for (const ExtentInput& other : extent_inputs_) {
    if (other.kind != own.kind || other.read(slots_) != own.read(slots_)) continue;
    observe({.kind = Kind::same_extent,
             .subject = slot,
             .other = other.array,
             .with = {.axis = axis, .other_axis = other.axis}});
    return Size::symbol(other.value);
  }
  return add_extent_input(own);
}

std::optional<ValueId> Tracer::read_overlapping_array(Slot slot, DType dtype, Layout layout) {
  for (const auto& [root, other] : inputs_) {
    if (!PyArray_CheckExact(slots_[other]) || builder[root].root != root || builder.dtype(root) != dtype ||
        !product(builder.shape(root)).is_constant() ||
        !observe({.kind = Kind::shares_memory, .subject = slot, .other = other})) {
      continue;
    }
    const Py_ssize_t distance =
        PyArray_BYTES(as_array(slots_[slot])) - PyArray_BYTES(as_array(slots_[other]));
    const bool may_join =
        observe(
            {.kind = Kind::lies_at, .subject = slot, .other = other, .with = {.byte_offset = distance}}) &&
        observe({.kind = Kind::is_writeable, .subject = slot}) &&
        observe({.kind = Kind::is_writeable, .subject = other});
    if (!may_join || distance % item_bytes(dtype) != 0 || may_overlap_itself(layout, item_bytes(dtype))) {
      break;
    }
    layout.offset = distance;
    return builder.input_within(root, std::move(layout));
  }
  return std::nullopt;
}

Variable::State Tracer::read_array(Slot slot) {
  PyArrayObject* array = as_array(slots_[slot]);
  const ArrayFacts facts = widened_facts(slot);
  observe({.kind = Kind::is_array, .subject = slot, .array = facts});
  const std::optional<DType> dtype = dtype_from_number(facts.type_number);
  if (!dtype || !facts.is_plain) return var::Object{};
  Layout layout{Sizes(facts.shape.size()), {facts.strides.begin(), facts.strides.end()}, 0};
  for (const size_t axis : facts.innermost_first()) {
    layout.shape[axis] = facts.shape[axis] == ArrayFacts::any_extent ? extent_of(slot, static_cast<int>(axis))
                                                                     : facts.shape[axis];
    if (const int inner = facts.spans.empty() ? -1 : facts.spans[axis]; inner >= 0) {
      layout.strides[axis] = layout.strides[inner] * layout.shape[inner];
    }
  }
  py::object frozen;
  if (mark_of(slot) == Mark::constant) {
    const py::object copy = owned(PyArray_NewCopy(array, NPY_KEEPORDER));
    observe({.kind = Kind::has_contents, .subject = slot, .object = copy});
    if (std::ranges::all_of(facts.shape, [](npy_intp extent) { return extent <= 1; })) frozen = copy;
  }
  std::optional<ValueId> id =
      hints.joins_overlaps ? read_overlapping_array(slot, *dtype, layout) : std::nullopt;
  if (!id) id = builder.input(*dtype, std::move(layout));
  inputs_.emplace(*id, slot);
  return var::Array{*id, false, frozen};
}

Variable::State Tracer::read_array_of_any_size(Slot slot) {
  using Spacing = LayoutClass::Spacing;
  PyArrayObject* array = as_array(slots_[slot]);
  const LayoutClass found(array);
  observe({.kind = Kind::has_class, .subject = slot, .with = {.code = static_cast<uint64_t>(found.code())}});
  if (!found) return var::Object{};
  const DType dtype = dtype_from_number(PyArray_TYPE(array)).value();
  Layout layout{Sizes(PyArray_NDIM(array), 1), Sizes(PyArray_NDIM(array)), 0};
  int inner = -1;
  for (const auto [axis, spacing] : found.innermost_first()) {
    if (spacing != Spacing::single) layout.shape[axis] = extent_of(slot, axis);
    if (spacing < Spacing::dense) continue;
    // A gap on top of the span, and not a symbol of its own, so that strides still rank by their polynomials.
    const Size gap =
        spacing == Spacing::dense ? 0 : add_extent_input({0, slot, axis, ExtentInput::Kind::gap, inner});
    layout.strides[axis] =
        (inner < 0 ? item_bytes(dtype) : layout.strides[inner] * layout.shape[inner]) + gap;
    inner = axis;
  }
  const ValueId id = builder.input(dtype, std::move(layout));
  inputs_.emplace(id, slot);
  return var::Array{id};
}

Variable::State Tracer::read_container(Slot slot) {
  const py::handle object = slots_[slot];
  const std::string label = guards_.labels[slot];
  Vars items;
  if (PySlice_Check(object.ptr()) || PyRange_Check(object.ptr())) {
    for (const char* part : {"start", "stop", "step"}) {
      items.push_back(fetch(
          {.kind = Kind::fetch_attribute, .subject = slot, .object = owned(PyUnicode_InternFromString(part))},
          label + "." + part));
    }
    if (PyRange_Check(object.ptr())) return var::Range{items[0], items[1], items[2]};
    return var::Slice{std::move(items)};
  }
  const Py_ssize_t length = PyObject_Size(object.ptr());
  if (!is_plain_dict(object.ptr())) {
    observe({.kind = Kind::has_length, .subject = slot, .with = {.count = length}});
    for (Py_ssize_t index = 0; index < length; ++index) {
      items.push_back(fetch({.kind = Kind::fetch_item, .subject = slot, .with = {.position = index}},
                            label + "[" + std::to_string(index) + "]"));
    }
    return var::Sequence{std::move(items), PyList_CheckExact(object.ptr()) != 0};
  }
  // Python may do anything with an Object, so one needs no more guards than that of its type.
  if (hints.unguarded_containers.contains(object.ptr()) || has_free_length(slot)) return var::Object{};
  const py::object keys = plain_keys_of(object.ptr());
  if (!keys) return var::Object{};
  observe({.kind = Kind::has_keys, .subject = slot, .object = keys});
  outside.note_dict(slot);
  var::Dict dict;
  for (const py::handle each : keys) {
    const auto key = py::reinterpret_borrow<py::object>(each);
    dict.items.emplace_back(key, fetch({.kind = Kind::fetch_value, .subject = slot, .object = key},
                                       label + "[" + describe(key) + "]"));
  }
  return dict;
}

}  // namespace jitscope::python
