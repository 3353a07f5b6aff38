#include "engine/python/capture/call_operands.h"

#include <algorithm>

#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {

bool may_have_call_nodes(const Tracer& tracer) {
  const VectorCall& call = tracer.slots().call();
  return !tracer.options.single_op && call.device.is_cpu() && !call.mixing.covers_arrays;
}

bool may_touch_containers(const Tracer& tracer) {
  return may_have_call_nodes(tracer) && !tracer.hints.minds_identity;
}

Slot slot_for_constant(Tracer& tracer, py::handle object) {
  const Guard fetch{.kind = Guard::Kind::fetch_constant,
                    .object = py::reinterpret_borrow<py::object>(object)};
  return tracer.fetch(fetch, "a constant")->slot.value();
}

ObjectPlan CallOperands::lend(Var variable, const Reason& refusal) {
  return plan_of(variable, false, refusal);
}

ObjectPlan CallOperands::give(Var variable, const Reason& refusal) {
  return plan_of(variable, true, refusal);
}

ObjectPlan CallOperands::find(const var::Listed& place) {
  ObjectPlan plan = operand(ObjectPlan::Kind::listed, scalar_value_of(tracer_, place.position));
  plan.items.push_back({ObjectPlan::Kind::slot, place.list});
  for (const py::object& name : place.way) {
    plan.items.push_back({ObjectPlan::Kind::slot, slot_for_constant(tracer_, name)});
    plan = {ObjectPlan::Kind::listed, plan.index, {plan}};
  }
  if (place.attribute) {
    plan.items.push_back({ObjectPlan::Kind::slot, slot_for_constant(tracer_, place.attribute)});
  }
  return plan;
}

ObjectPlan CallOperands::operand(ObjectPlan::Kind kind, ValueId value) {
  values.push_back(value);
  return {kind, static_cast<uint32_t>(values.size() - 1)};
}

bool CallOperands::let_go_of(Var variable) {
  const Builder& builder = tracer_.builder;
  const auto* own = std::get_if<var::Array>(&variable->state);
  const auto shares = [&](Var other) {
    const auto* array = std::get_if<var::Array>(&other->state);
    return other == variable ||
           (own != nullptr && array != nullptr &&
            (array->id == own->id || (builder[array->id].root == builder[own->id].root &&
                                      !tracer_.inputs().contains(builder[own->id].root))));
  };
  if (std::ranges::any_of(given_, shares)) return false;
  Vars roots;
  for (const AttributeStore& store : tracer_.path.stores) roots.push_back(store.value);
  std::vector<std::pair<Var*, LocalId>> spent;
  for (Frame& frame : tracer_.path.frames) {
    roots.insert(roots.end(), frame.stack.begin(), frame.stack.end());
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      const LocalId id{frame.code.get(), local};
      if (frame.code->is_live(frame.current, local) || tracer_.hints.kept_locals.contains(id)) {
        roots.push_back(frame.locals[local]);
      } else if (Path().reaches(frame.locals[local], shares)) {
        spent.emplace_back(&frame.locals[local], id);
      }
    }
  }
  if (std::ranges::any_of(roots, [&](Var root) { return Path().reaches(root, shares); })) return false;
  // As where paths join: if a callback might miss one, the capture starts again and keeps it.
  for (const auto& [local, id] : spent) {
    *local = nullptr;
    tracer_.dropped_locals.note_dropped_at_join(id);
  }
  return true;
}

ObjectPlan CallOperands::give_instance(Var variable, const Reason& refusal) {
  using Kind = ObjectPlan::Kind;
  if (!let_go_of(variable)) throw Unsupported(refusal);
  given_.push_back(variable);
  const auto [type, attributes] = *tracer_.as<var::Instance>(variable);
  ObjectPlan whole{Kind::instance, 0, {{Kind::slot, type->slot.value()}}};
  for (const auto& [name, value] : tracer_.as<var::Dict>(attributes)->items) {
    whole.items.push_back({Kind::slot, slot_for_constant(tracer_, name)});
    whole.items.push_back(give(value, refusal));
  }
  return whole;
}

ObjectPlan CallOperands::plan_of(Var variable, bool is_given, const Reason& refusal) {
  using Kind = ObjectPlan::Kind;
  constexpr size_t most_objects = 256;
  if (++planned_ > most_objects) throw Unsupported(refusal);
  if (is_given && variable->slot) return {Kind::slot, *variable->slot};
  if (const auto* constant = tracer_.as<var::Constant>(variable)) {
    return {Kind::slot, slot_for_constant(tracer_, constant->value)};
  }
  const auto* array = tracer_.as<var::Array>(variable);
  if (array != nullptr && array->is_tensor) throw Unsupported(refusal);
  if (const var::Listed* place = is_given ? listed_behind(tracer_, variable) : nullptr) {
    if (array != nullptr && tracer_.builder[array->id].root != array->id) throw Unsupported(refusal);
    return find(*place);
  }
  if (const std::optional<ScalarType> type = scalar_type_of(tracer_, variable)) {
    return operand(type->is_numpy ? Kind::scalar : Kind::number, scalar_value_of(tracer_, variable));
  }
  if (is_given && tracer_.as<var::Instance>(variable) != nullptr) return give_instance(variable, refusal);
  const auto* sequence = tracer_.as<var::Sequence>(variable);
  if (is_given && (array != nullptr || (sequence != nullptr && sequence->is_list))) {
    const bool can_be_made = array == nullptr || !tracer_.inputs().contains(array->id);
    if (!can_be_made || !let_go_of(variable)) {
      // A real list can be in two places at once.
      const bool may_be_real = sequence != nullptr && !sequence->birthplace.empty();
      if (may_be_real && tracer_.hints.real_lists.insert(sequence->birthplace).second) throw Retrace{};
      throw Unsupported(refusal);
    }
    given_.push_back(variable);
  }
  if (array != nullptr) {
    const ValueId root = tracer_.builder[array->id].root;
    if (!is_given || root == array->id) {
      return operand(is_given ? Kind::new_array : Kind::lent_array, array->id);
    }
    ObjectPlan view = operand(Kind::new_view, array->id);
    const auto input = tracer_.inputs().find(root);
    view.items.push_back(input == tracer_.inputs().end() ? operand(Kind::new_array, root)
                                                         : ObjectPlan{Kind::slot, input->second});
    return view;
  }
  if (sequence == nullptr) {
    const bool is_index =
        tracer_.as<var::Slice>(variable) != nullptr || tracer_.as<var::Range>(variable) != nullptr;
    const py::object known = is_index && !is_given ? tracer_.known_value(variable) : py::object();
    if (!known) throw Unsupported(refusal);
    return {Kind::slot, slot_for_constant(tracer_, known)};
  }
  ObjectPlan whole{sequence->is_list ? Kind::list : Kind::tuple};
  for (Var item : sequence->items) whole.items.push_back(plan_of(item, is_given, refusal));
  return whole;
}

Invocation CallOperands::invocation_of(Slot function, const Arguments& arguments, const Reason& refusal) {
  Invocation invocation{function};
  for (Var argument : arguments.positional) invocation.arguments.push_back(lend(argument, refusal));
  py::list names;
  for (const auto& [name, argument] : arguments.keywords) {
    invocation.arguments.push_back(lend(argument, refusal));
    names.append(owned(PyUnicode_InternFromString(name.c_str())));
  }
  if (invocation.arguments.size() > Invocation::most_arguments) throw Unsupported(refusal);
  if (!names.empty()) invocation.keywords = slot_for_constant(tracer_, py::tuple(names));
  return invocation;
}

std::optional<ResultType> as_result_type(const std::optional<ScalarType>& type) {
  if (!type || type->is_tensor) return std::nullopt;
  return ResultType{type->is_numpy ? ResultType::Kind::scalar : ResultType::Kind::number, type->dtype};
}

ValueId room_for_result(Builder& builder, const ResultType& type, const Sizes& shape) {
  return builder.allocate(type.dtype, shape, type.order);
}

Var result_in(Tracer& tracer, const ResultType& type, ValueId room) {
  if (type.kind == ResultType::Kind::array) return tracer.array(room);
  // A copy can stay in a register.
  return make_scalar(tracer, {type.dtype, type.kind == ResultType::Kind::scalar}, tracer.builder.copy(room));
}

}  // namespace jitscope::python
