#include "engine/python/capture/flow/exits.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <map>

#include "engine/python/api/imports.h"
#include "engine/python/capture/flow/blame.h"
#include "engine/python/capture/language/error_states.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/mixed_locals.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using Step = Recipe::Step;
using StepKind = Step::Kind;
using Item = Recipe::Item;

constexpr size_t deepest_nesting = 64;

py::object type_object(PyTypeObject& type) {
  return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(&type));
}

class RecipeWriter {
 public:
  explicit RecipeWriter(Tracer& tracer) : tracer_(tracer) {}

  Item item_of(Var variable) {
    if (variable == nullptr) return Recipe::nothing;
    if (variable->slot) return item_of_slot(*variable->slot);
    if (const auto known = made_.find(variable); known != made_.end()) return known->second;
    if (++depth_ > deepest_nesting) throw Unsupported(Why::object_nesting);
    Item item = std::visit([&](const auto& state) { return write(state, variable); }, variable->state);
    --depth_;
    if (!variable->origin.is_constant()) {
      item = from_graph(StepKind::origin, variable->origin.symbols().at(0), {item});
    } else if (variable->origin != 0) {
      item = item_of_slot(static_cast<Slot>(variable->origin.value()));
    }
    return made_[variable] = item;
  }

  void add_frame(const Frame& frame, DeadLocals dead_locals) {
    Recipe::Frame written{frame.code, frame.current, item_of_slot(frame.globals_owner)};
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      Var variable = frame.locals[local];
      const bool is_dead =
          variable != nullptr && !variable->slot && !frame.code->is_live(frame.current, local);
      const bool may_go = is_dead && (std::holds_alternative<var::Iterator>(variable->state) ||
                                      (dead_locals == DeadLocals::dropped &&
                                       !std::holds_alternative<var::Constant>(variable->state) &&
                                       !holds_pythons_object(tracer_, live_path_, variable)));
      if (may_go && dead_locals == DeadLocals::dropped) tracer_.dropped_locals.note_dropped_at_exit();
      written.locals.push_back(may_go ? Recipe::nothing : item_of(variable));
    }
    recipe_.frames.push_back(std::move(written));
  }

  /// After every local, so that an iterator with a name has been made as Python would have made it.
  void add_stack(const Frame& frame, size_t position) {
    for (Var variable : frame.stack) {
      const auto* iterator = variable == nullptr ? nullptr : std::get_if<var::Iterator>(&variable->state);
      const Item item = iterator != nullptr && iterator->is_looped ? cursor_of(variable) : item_of(variable);
      recipe_.frames[position].stack.push_back(item);
    }
  }

  Snapshot finish(Var result) && {
    recipe_.result = item_of(result);
    for (const auto& [owner, name, value, position, is_global] : tracer_.path.stores) {
      Item owner_item = item_of(owner);
      if (is_global) owner_item = add({StepKind::attribute, 0, {owner_item}, py::str("__globals__")});
      const Item value_item = item_of(value);
      recipe_.stores.push_back({owner_item, name, value_item, position || is_global});
    }
    while (!unfilled_cells_.empty()) {
      const auto [cell, content] = unfilled_cells_.back();
      unfilled_cells_.pop_back();
      const Item item = item_of(content);
      recipe_.stores.push_back({cell, py::str("cell_contents"), item});
    }
    return {std::make_shared<const Recipe>(std::move(recipe_)), std::move(live_), tracer_.path.has_worked};
  }

 private:
  Item add(Step step) {
    recipe_.steps.push_back(std::move(step));
    return static_cast<Item>(recipe_.steps.size() - 1);
  }

  Item item_of_slot(Slot slot) {
    const auto [known, is_new] = slots_.try_emplace(slot);
    if (is_new) known->second = add({StepKind::slot, slot});
    return known->second;
  }

  std::vector<Item> items_of(const Vars& variables) {
    std::vector<Item> items;
    for (Var variable : variables) items.push_back(item_of(variable));
    return items;
  }

  Item from_graph(StepKind kind, ValueId id, std::vector<Item> operands = {}) {
    live_.push_back(id);
    return add({kind, id, std::move(operands)});
  }

  Item item_of_array(ValueId id) {
    if (const auto input = tracer_.inputs().find(id); input != tracer_.inputs().end()) {
      return item_of_slot(input->second);
    }
    if (const auto known = arrays_.find(id); known != arrays_.end()) return known->second;
    if (Var source = source_of_borrowed(tracer_, id)) return item_of(source);
    const Value& value = tracer_.builder[id];
    if (value.layout.rank() > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
    const Item item = value.root == id ? from_graph(StepKind::array, id)
                                       : from_graph(StepKind::view, id, {item_of_array(value.root)});
    return arrays_[id] = item;
  }

  Item cursor_of(Var variable) {
    const auto* iterator = std::get_if<var::Iterator>(&variable->state);
    if (iterator == nullptr || iterator->kind == IteratorKind::dict || made_.contains(variable)) {
      return item_of(variable);
    }
    std::vector<Item> parts;
    for (Var part : iterator->parts) parts.push_back(cursor_of(part));
    return made_[variable] = add({StepKind::cursor, static_cast<uint32_t>(iterator->kind), std::move(parts)});
  }

  Item call(const py::object& builtin, Var variable) {
    return add({StepKind::call, 0, items_of(parts_of(variable->state)), builtin});
  }

  Item subscript(Item container, Var index) {
    return add({StepKind::call, 0, {container, item_of(index)}, import_module("_operator").attr("getitem")});
  }

  Item write(const var::Mixed& mixed, Var variable) {
    py::list tags;
    for (const LocalType type : local_types_of(tracer_, variable)) tags.append(type);
    return subscript(add({StepKind::dict, 0, items_of(mixed.alternatives), py::tuple(tags)}), mixed.tag);
  }

  Item write(const var::Constant& constant, Var /*variable*/) {
    return add({.kind = StepKind::constant, .object = constant.value});
  }
  Item write(const var::Runtime& number, Var /*variable*/) { return from_graph(StepKind::number, number.id); }
  Item write(const var::Slice& /*slice*/, Var variable) { return call(type_object(PySlice_Type), variable); }
  Item write(const var::Range& /*range*/, Var variable) { return call(type_object(PyRange_Type), variable); }
  Item write(const var::Complex& /*number*/, Var variable) {
    return call(type_object(PyComplex_Type), variable);
  }
  Item write(const var::Super& /*parent*/, Var variable) { return call(type_object(PySuper_Type), variable); }

  Item write(const var::Array& array, Var /*variable*/) {
    expect(!array.is_scalar || !tracer_.builder.constant_of(array.id), "a scalar has no memory");
    const Item items = array.is_scalar ? from_graph(StepKind::scalar, array.id) : item_of_array(array.id);
    return array.is_tensor ? add({StepKind::tensor, 0, {items}}) : items;
  }

  Item write(const var::Sparse& sparse, Var /*variable*/) {
    const Item source = item_of_slot(sparse.source);
    const py::object rebuild = import_module("jitscope._sparse").attr("with_values");
    const Item made = add({StepKind::call, 0, {source, item_of(sparse.values)}, rebuild});
    return sparse.is_tensor ? add({StepKind::tensor, 0, {made}}) : made;
  }

  Item write(const var::Sequence& sequence, Var /*variable*/) {
    return add({sequence.is_list ? StepKind::list : StepKind::tuple, 0, items_of(sequence.items)});
  }

  Item write(const var::NamedTuple& /*named*/, Var variable) {
    return call(type_object(PyTuple_Type).attr("__new__"), variable);
  }

  Item write(const var::ErrorState& state, Var /*variable*/) {
    return add({StepKind::context, state.is_entered ? 1U : 0U, {item_of(state.type)}, keywords_of(state)});
  }

  Item write(const var::Instance& /*instance*/, Var variable) {
    return add({StepKind::instance, 0, items_of(parts_of(variable->state))});
  }

  Item write(const var::Listed& place, Var /*variable*/) {
    Item item = subscript(item_of_slot(place.list), place.position);
    for (const py::object& name : place.way) item = add({StepKind::attribute, 0, {item}, name});
    return place.attribute ? add({StepKind::attribute, 0, {item}, place.attribute}) : item;
  }

  Item write(const var::Generator& /*generator*/, Var variable) {
    return call(import_module("_operator").attr("call"), variable);
  }

  Item write(const var::Dict& dict, Var variable) {
    py::list keys;
    for (const auto& [key, value] : dict.items) keys.append(key);
    return add({StepKind::dict, 0, items_of(parts_of(variable->state)), py::tuple(keys)});
  }

  Item write(const var::Set& set, Var /*variable*/) {
    return add({.kind = StepKind::set, .object = py::tuple(py::cast(set.additions))});
  }

  Item write(const var::DictView& view, Var variable) {
    return call(import_module("_operator").attr("methodcaller")(view.method), variable);
  }

  Item write(const var::Cell& cell, Var /*variable*/) {
    const Item item = add({StepKind::cell});
    if (cell.content != nullptr) unfilled_cells_.emplace_back(item, cell.content);
    return item;
  }

  Item write(const var::Function& function, Var variable) {
    std::vector<Item> parts = items_of(parts_of(variable->state));
    parts.insert(parts.begin(), item_of_slot(function.globals_owner));
    return add({StepKind::function, 0, std::move(parts), function.code});
  }

  Item write(const var::Method& method, Var variable) {
    if (method.function != nullptr) return add({StepKind::method, 0, items_of(parts_of(variable->state))});
    return add({StepKind::attribute, 0, {item_of(method.self)}, py::str(method.name)});
  }

  Item write(const var::Iterator& iterator, Var /*variable*/) {
    return add({StepKind::iterator, static_cast<uint32_t>(iterator.kind), items_of(iterator.parts)});
  }

  template <class State>
  Item write(const State& /*state*/, Var /*variable*/) {
    throw InternalError("an exit holds a variable that no object stands for");
  }

  Tracer& tracer_;
  /// It has no saved contents, so it sees variables as they are now.
  Path live_path_;
  Recipe recipe_;
  Values live_;
  size_t depth_ = 0;
  std::map<Var, Item> made_;
  std::map<Slot, Item> slots_;
  std::map<ValueId, Item> arrays_;
  std::vector<std::pair<Item, Var>> unfilled_cells_;
};

}  // namespace

bool holds_pythons_object(const Tracer& tracer, const Path& path, Var variable) {
  return tracer.is_resumed() && path.reaches(variable, [&](Var each) {
    // A view keeps its base alive.
    const auto* array = std::get_if<var::Array>(&each->state);
    if (!each->slot) {
      return array != nullptr && tracer.inputs().contains(tracer.builder[array->id].root) &&
             !array->is_scalar;
    }
    return !PyArray_IsAnyScalar(tracer.object_of(each).ptr()) &&
           !tracer.outside.own_lists.contains(*each->slot);
  });
}

Snapshot snapshot_frames(Tracer& tracer, DeadLocals dead_locals) {
  if (tracer.hints.exits_keep_locals) dead_locals = DeadLocals::kept;
  RecipeWriter writer(tracer);
  const std::vector<Frame>& frames = tracer.path.frames;
  for (const Frame& frame : frames) writer.add_frame(frame, dead_locals);
  for (size_t position = 0; position < frames.size(); ++position) {
    writer.add_stack(frames[position], position);
  }
  return std::move(writer).finish(nullptr);
}

Snapshot snapshot_result(Tracer& tracer, Var result) { return RecipeWriter(tracer).finish(result); }

ExitId add_exit(Tracer& tracer, ExitPlan::Kind kind, const Snapshot& snapshot, const Reason& reason) {
  ExitPlan plan{kind, snapshot.recipe, snapshot.has_worked, {.place = {.reason = reason}}};
  std::string purpose = "return";
  if (kind == ExitPlan::Kind::hands_back) {
    purpose = "back to line " + std::to_string(tracer.path.frames[0].line());
  } else if (kind != ExitPlan::Kind::returns) {
    plan.side_exit = describe_side_exit(tracer, kind, reason);
    purpose = (plan.side_exit.is_callback ? "call Python at line " : "break at line ") +
              std::to_string(plan.side_exit.place.line);
  }
  tracer.add_exit_plan(std::move(plan));
  return tracer.builder.add_exit({snapshot.live, std::move(purpose)});
}

}  // namespace jitscope::python
