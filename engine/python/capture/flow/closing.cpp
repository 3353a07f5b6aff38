#include "engine/python/capture/flow/closing.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "engine/graph/passes.h"
#include "engine/python/capture/language/item_stores.h"
#include "engine/python/guards/group_guards.h"

namespace jitscope::python {
namespace {

[[noreturn]] void refuse(const Tracer& tracer, Slot written, const char* how, Slot other) {
  throw Unsupported(tracer.guards.labels[written] + " is written, and " + how + " " +
                    tracer.guards.labels[other]);
}

/// False if the pairs are few, or some must be looked at.
bool guard_all_arrays_at_once(Tracer& tracer) {
  const Builder& builder = tracer.builder;
  std::vector<Slot> arrays;
  std::vector<Slot> only_read;
  for (const auto& [value, slot] : tracer.inputs) {
    if (!PyArray_CheckExact(tracer.slots()[slot])) continue;
    (builder.is_written(builder[value].root) ? arrays : only_read).push_back(slot);
  }
  const size_t written = arrays.size();
  const size_t pairs = written == 0 ? 0 : written * (written - 1) / 2 + written * only_read.size();
  if (pairs <= most_pairs_guarded_singly) return false;
  arrays.insert(arrays.end(), only_read.begin(), only_read.end());
  return !tracer.observe({.kind = Guard::Kind::any_share_memory,
                          .subject = arrays[0],
                          .index = static_cast<Py_ssize_t>(written),
                          .group = arrays});
}

void guard_arrays_against_overlap(Tracer& tracer) {
  if (guard_all_arrays_at_once(tracer)) return;
  const Builder& builder = tracer.builder;
  for (const auto& [written, written_slot] : tracer.inputs) {
    if (!builder.is_written(builder[written].root)) continue;
    for (const auto& [other, other_slot] : tracer.inputs) {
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
      refuse(tracer, written_slot, "may overlap", other_slot);
    }
  }
}

/// False if the pairs are few, or some must be looked at.
bool guard_all_owners_at_once(Tracer& tracer) {
  const size_t pairs = tracer.unshared_pairs.size() + tracer.stored_to.size() * tracer.outside_dicts.size();
  if (pairs <= most_pairs_guarded_singly) return false;
  std::set<Slot> owners = tracer.stored_to;
  owners.insert(tracer.outside_dicts.begin(), tracer.outside_dicts.end());
  for (const auto& [one, other] : tracer.unshared_pairs) owners.insert({one, other});
  return !tracer.observe({.kind = Guard::Kind::any_share_attributes,
                          .subject = *owners.begin(),
                          .group = {owners.begin(), owners.end()}});
}

void guard_stores_against_sharing(Tracer& tracer) {
  if (guard_all_owners_at_once(tracer)) return;
  for (const auto& [one, other] : tracer.unshared_pairs) {
    if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = one, .other = other})) {
      refuse(tracer, other, "shares its attributes with", one);
    }
  }
  for (const Slot owner : tracer.stored_to) {
    for (const Slot dict : tracer.outside_dicts) {
      if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = owner, .other = dict})) {
        refuse(tracer, owner, "keeps its attributes in", dict);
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
  guard_replaced_items(tracer);
  CapturedGraph captured{
      .extent_inputs = tracer.extent_inputs, .scopes = tracer.scopes, .exits = std::move(tracer.exits)};
  for (const auto& [value, slot] : tracer.inputs) {
    if (tracer.builder[value].root != value) continue;
    captured.inputs.emplace_back(value, slot);
    if (tracer.builder.is_written(value)) captured.written_inputs.push_back(value);
  }
  captured.device = tracer.slots().call().device;
  Graph graph = tracer.builder.finish();
  captured.eager_guess_ns = guess_eager_ns(tracer, graph);
  graph = remove_dead_code(std::move(graph));
  if (std::ranges::any_of(graph.values, exceeds_memory)) {
    throw Unsupported("an array is larger than this machine's memory");
  }
  graph.outputs = choose_outputs(graph, captured);
  captured.can_warn = can_warn(graph);
  captured.lock_need = tracer.lock_need;
  captured.work_taken_for_short = tracer.work_taken_for_short;
  captured.graph = std::make_shared<const Graph>(std::move(graph));
  return captured;
}

}  // namespace jitscope::python
