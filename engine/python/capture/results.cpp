#include "engine/python/capture/results.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "engine/core/overloaded.h"
#include "engine/python/capture/numpy_values.h"

namespace jitscope::python {
namespace {

using Step = Epilogue::Step;

constexpr size_t deepest_result = 64;

void guard_against_aliasing(Tracer& tracer) {
  const auto refuse = [&](Slot a, Slot b, const char* how) {
    throw Unsupported(tracer.guards.labels[a] + " is written, and " + how + " " + tracer.guards.labels[b]);
  };
  for (const auto& [written, written_slot] : tracer.inputs) {
    if (!tracer.builder.is_written(written)) continue;
    for (const auto& [other, other_slot] : tracer.inputs) {
      const bool seen_as_written = other <= written && tracer.builder.is_written(other);
      if (seen_as_written || !PyArray_CheckExact(tracer.slots()[other_slot])) continue;
      if (tracer.observe(
              {.kind = Guard::Kind::shares_memory, .subject = written_slot, .other = other_slot})) {
        refuse(written_slot, other_slot, "may overlap");
      }
    }
  }
  for (const Tracer::AttributeStore& store : tracer.attribute_stores) {
    const Slot owner = store.owner->slot.value();
    for (const Slot dict : tracer.outside_dicts) {
      if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = owner, .other = dict})) {
        refuse(owner, dict, "keeps its attributes in");
      }
    }
  }
}

/// The parts from which a variable made during the call is rebuilt.
Vars parts_of(Var variable) {
  return std::visit(Overloaded{
                        [](const var::Constant&) { return Vars{}; },
                        [](const var::Array&) { return Vars{}; },
                        [](const var::Converted& converted) { return Vars{converted.scalar}; },
                        [](const var::Sequence& sequence) { return sequence.items; },
                        [](const var::Slice& slice) { return slice.parts; },
                        [](const var::Dict& dict) {
                          Vars values;
                          for (const auto& [key, value] : dict.items) values.push_back(value);
                          return values;
                        },
                        [](const auto&) -> Vars {
                          throw Unsupported("a function, method or iterator made here outlives the call");
                        },
                    },
                    variable->state);
}

/// Slots are numbered as they will be at run time: what guards fetched, the graph's results, then the steps.
class EpilogueWriter {
 public:
  EpilogueWriter(Tracer& tracer, const Vars& escaping) : tracer_(tracer), owners_(tracer.inputs) {
    for (Var variable : escaping) find_outputs(variable, 0);
  }

  Values outputs;
  Epilogue epilogue;

  Slot slot_of(Var variable) {
    if (variable->slot) return *variable->slot;
    if (const auto known = built_.find(variable); known != built_.end()) return known->second;
    std::vector<Slot> parts;
    for (Var part : parts_of(variable)) parts.push_back(slot_of(part));
    return built_[variable] = build(variable, std::move(parts));
  }

 private:
  void find_outputs(Var variable, size_t depth) {
    if (depth > deepest_result) throw Unsupported("the result contains itself, or nests too deeply");
    if (variable->slot || searched_.contains(variable)) return;
    for (Var part : parts_of(variable)) find_outputs(part, depth + 1);
    searched_.insert(variable);
    const auto* array = std::get_if<var::Array>(&variable->state);
    if (array == nullptr) return;
    refuse_read_only_view(tracer_, array->id);
    const ValueId root = tracer_.builder[array->id].root;
    if (owners_.try_emplace(root, static_cast<Slot>(tracer_.slots().size() + outputs.size())).second) {
      outputs.push_back(root);
    }
  }

  Slot add(Step step) {
    epilogue.steps.push_back(std::move(step));
    return static_cast<Slot>(tracer_.slots().size() + outputs.size() + epilogue.steps.size() - 1);
  }

  Slot build(Var variable, std::vector<Slot> parts) {
    using Kind = Step::Kind;
    if (const auto* array = std::get_if<var::Array>(&variable->state)) {
      const Value& value = tracer_.builder[array->id];
      const Slot owner = owners_.at(value.root);
      const Slot whole = value.root == array->id
                             ? owner
                             : add({.kind = Kind::view, .operands = {owner}, .view = ArraySpec::of(value)});
      return array->is_scalar ? add({.kind = Kind::scalar, .operands = {whole}}) : whole;
    }
    Step step{.kind = Kind::slice, .operands = std::move(parts)};
    std::visit(
        Overloaded{
            [&](const var::Constant& constant) { step = {.kind = Kind::constant, .object = constant.value}; },
            [&](const var::Converted& converted) {
              step.kind = Kind::convert;
              step.object = converted.type;
            },
            [&](const var::Sequence& sequence) { step.kind = sequence.is_list ? Kind::list : Kind::tuple; },
            [&](const var::Dict& dict) {
              py::list keys;
              for (const auto& [key, value] : dict.items) keys.append(key);
              step.kind = Kind::dict;
              step.object = py::tuple(keys);
            },
            [](const auto&) {},
        },
        variable->state);
    return add(std::move(step));
  }

  Tracer& tracer_;
  /// The slot of the array that owns each root's memory.
  std::map<ValueId, Slot> owners_;
  std::set<Var> searched_;
  std::map<Var, Slot> built_;
};

/// NumPy raises MemoryError at once, where a fused kernel would grind through it without end.
bool exceeds_memory(const Value& value) {
  static const int64_t memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return (product(value.layout.shape) * item_bytes(value.dtype)).value() > memory_bytes;
}

bool does_array_work(const Node& node) {
  return node.as<op::Constant>() == nullptr && node.as<op::View>() == nullptr &&
         node.as<op::Allocate>() == nullptr;
}

}  // namespace

CapturedGraph finish_trace(Tracer& tracer, Var result) {
  guard_against_aliasing(tracer);
  Vars escaping{result};
  for (const Tracer::AttributeStore& store : tracer.attribute_stores) escaping.push_back(store.value);
  EpilogueWriter writer(tracer, escaping);
  for (const auto& [owner, name, value] : tracer.attribute_stores) {
    const Slot built = writer.slot_of(value);
    writer.epilogue.stores.push_back({owner->slot.value(), name, built});
  }
  writer.epilogue.result = writer.slot_of(result);

  CapturedGraph captured{.scopes = tracer.scopes, .epilogue = std::move(writer.epilogue)};
  for (const auto& [value, slot] : tracer.inputs) {
    captured.inputs.push_back(slot);
    captured.writes_inputs = captured.writes_inputs || tracer.builder.is_written(value);
  }
  for (const ValueId output : writer.outputs) {
    captured.outputs.push_back(ArraySpec::of(tracer.builder[output]));
  }
  captured.graph = std::make_shared<const Graph>(tracer.builder.finish(writer.outputs));

  const std::vector<Node>& nodes = captured.graph->body.nodes;
  if (std::ranges::none_of(nodes, does_array_work)) throw Unsupported("it computes nothing on arrays");
  if (std::ranges::any_of(captured.graph->values, exceeds_memory)) {
    throw Unsupported("an array is larger than this machine's memory");
  }
  captured.can_warn =
      std::ranges::any_of(nodes, [&](const Node& node) { return can_warn(*captured.graph, node); });
  return captured;
}

}  // namespace jitscope::python
