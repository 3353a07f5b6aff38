#include "engine/python/capture/flow/closing.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "engine/graph/passes.h"
#include "engine/graph/routine.h"
#include "engine/python/capture/language/globals.h"
#include "engine/python/capture/language/item_stores.h"
#include "engine/python/capture/language/listed_attributes.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/run_time_dicts.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/python/guards/group_guards.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// False if the pairs are few, or some must be looked at.
bool guard_all_arrays_at_once(Tracer& tracer) {
  const Builder& builder = tracer.builder;
  std::vector<Slot> arrays;
  std::vector<Slot> only_read;
  for (const auto& [value, slot] : tracer.inputs()) {
    if (!PyArray_CheckExact(tracer.slots()[slot])) continue;
    (builder.is_written(builder[value].root) ? arrays : only_read).push_back(slot);
  }
  const size_t written = arrays.size();
  const size_t pairs = written == 0 ? 0 : written * (written - 1) / 2 + written * only_read.size();
  if (pairs <= most_pairs_guarded_singly) return false;
  arrays.insert(arrays.end(), only_read.begin(), only_read.end());
  return !tracer.observe({.kind = Guard::Kind::any_share_memory,
                          .subject = arrays[0],
                          .with = {.count = static_cast<Py_ssize_t>(written)},
                          .group = arrays});
}

void guard_arrays_against_overlap(Tracer& tracer) {
  if (guard_all_arrays_at_once(tracer)) return;
  const Builder& builder = tracer.builder;
  for (const auto& [written, written_slot] : tracer.inputs()) {
    if (!builder.is_written(builder[written].root)) continue;
    for (const auto& [other, other_slot] : tracer.inputs()) {
      const bool seen_as_written = other < written && builder.is_written(builder[other].root);
      if (seen_as_written || builder[other].root == builder[written].root ||
          !PyArray_CheckExact(tracer.slots()[other_slot])) {
        continue;
      }
      if (!tracer.observe(
              {.kind = Guard::Kind::shares_memory, .subject = written_slot, .other = other_slot})) {
        continue;
      }
      if (!std::exchange(tracer.hints.joins_overlaps, true)) throw Retrace{};
      throw Unsupported(Why::written_may_overlap, tracer.label_of(written_slot), tracer.label_of(other_slot));
    }
  }
}

/// False if the pairs are few, or some must be looked at.
bool guard_all_owners_at_once(Tracer& tracer) {
  const size_t pairs = tracer.outside.unshared_pairs().size() +
                       tracer.outside.stored_to().size() * tracer.outside.dicts().size();
  if (pairs <= most_pairs_guarded_singly) return false;
  std::set<Slot> owners = tracer.outside.stored_to();
  owners.insert(tracer.outside.dicts().begin(), tracer.outside.dicts().end());
  for (const auto& [one, other] : tracer.outside.unshared_pairs()) owners.insert({one, other});
  return !tracer.observe({.kind = Guard::Kind::any_share_attributes,
                          .subject = *owners.begin(),
                          .group = {owners.begin(), owners.end()}});
}

void guard_stores_against_sharing(Tracer& tracer) {
  if (guard_all_owners_at_once(tracer)) return;
  for (const auto& [one, other] : tracer.outside.unshared_pairs()) {
    if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = one, .other = other})) {
      throw Unsupported(Why::written_shares_attributes, tracer.label_of(other), tracer.label_of(one));
    }
  }
  for (const Slot owner : tracer.outside.stored_to()) {
    for (const Slot dict : tracer.outside.dicts()) {
      if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = owner, .other = dict})) {
        throw Unsupported(Why::written_attribute_dict, tracer.label_of(owner), tracer.label_of(dict));
      }
    }
  }
}

/// An exit copies out any other array: one whose memory changes hands, or whose size is not known at the
/// start.
Values choose_outputs(const Graph& graph, const CapturedGraph& captured) {
  std::set<ValueId> roots;
  for (const ExitPlan& exit : captured.exits) {
    if (exit.kind == ExitPlan::Kind::finishes || exit.kind == ExitPlan::Kind::is_interrupted) continue;
    for (const Recipe::Step& step : exit.recipe->steps) {
      if (step.kind == Recipe::Step::Kind::array) roots.insert(step.index);
    }
  }
  for (const Block& block : graph.blocks) {
    for (const ValueId array : block.parameters.arrays) roots.erase(array);
    if (const auto* jump = std::get_if<Jump>(&block.terminator)) {
      for (const ValueId array : jump->arguments.arrays) roots.erase(array);
    }
  }
  // A size that the caller passes has yet to be checked, so only the extents of arrays will do.
  std::erase_if(roots, [&](ValueId root) {
    Values symbols;
    append_symbols(graph.values[root].layout, symbols);
    return !std::ranges::all_of(symbols, [&](ValueId symbol) {
      return std::ranges::count(captured.extent_inputs, symbol, &ExtentInput::value) > 0;
    });
  });
  return {roots.begin(), roots.end()};
}

/// NumPy raises MemoryError at once, where a fused kernel would grind through it without end.
bool exceeds_memory(const Value& value) {
  static const int64_t memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return (product(value.layout.shape) * item_bytes(value.dtype)).constant_term() > memory_bytes;
}

}  // namespace

CapturedGraph close_graph(Tracer& tracer) {
  guard_arrays_against_overlap(tracer);
  guard_stores_against_sharing(tracer);
  guard_run_time_lists(tracer);
  guard_run_time_dicts(tracer);
  keep_listed_stores_apart(tracer);
  refuse_stale_inputs(tracer);
  guard_replaced_items(tracer);
  guard_assigned_globals(tracer);
  guard_names_of_the_loop(tracer);
  CapturedGraph captured = tracer.take_graph_parts();
  for (const auto& [value, slot] : tracer.inputs()) {
    if (tracer.builder[value].root != value) continue;
    captured.inputs.emplace_back(value, slot);
    if (tracer.builder.is_written(value)) captured.written_inputs.push_back(value);
  }
  captured.device = tracer.slots().call().device;
  Graph graph = tracer.builder.finish();
  for (const auto& [block, callees] : tracer.counted_calls) {
    graph.blocks[block].counter = static_cast<uint32_t>(captured.counted_calls.size());
    captured.counted_calls.push_back(callees);
  }
  captured.eager_guess_ns = guess_eager_ns(tracer, graph);
  graph = remove_dead_code(std::move(graph));
  if (std::ranges::any_of(graph.values, exceeds_memory)) {
    throw Unsupported(Why::array_over_memory);
  }
  graph.outputs = choose_outputs(graph, captured);
  captured.can_warn = can_warn(graph);
  captured.has_calls = any_node(graph, [](const Node& node) {
    const auto* call = node.as<op::Call>();
    return call != nullptr && call->routine->needs_interpreter();
  });
  captured.has_outside_effects = any_node(graph, &Node::has_outside_effect);
  captured.graph = std::make_shared<const Graph>(std::move(graph));
  return captured;
}

}  // namespace jitscope::python
