#include "engine/python/capture/language/iterators.h"

#include <algorithm>
#include <cmath>

#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/numpy/flat.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Enough for the axes of an array, the components of a vector or the stages of a solver.
constexpr int64_t longest_unrolled_loop = 8;
/// So far from the ends of int64 that no step can cross them.
constexpr Bounds safe_counter{-0x1p62L, 0x1p62L};

var::Iterator& iterator_of(Tracer& tracer, Var variable) {
  auto* iterator = tracer.as<var::Iterator>(variable);
  if (iterator == nullptr) throw Unsupported(Why::loop_over_iterator);
  return *iterator;
}

Vars sources_of(const var::Iterator& iterator) {
  if (iterator.kind == IteratorKind::zip) return iterator.parts;
  return iterator.kind == IteratorKind::enumerate ? Vars{iterator.parts[0]} : Vars{};
}

Var integer(Tracer& tracer, int64_t value) { return tracer.constant(py::int_(value)); }

Bounds bounds_of(Tracer& tracer, Var number) {
  return tracer.as<var::Number>(number) != nullptr
             ? Bounds{}
             : tracer.builder.bounds(size_of(tracer, number, "a bound"));
}

Var new_iterator(Tracer& tracer, IteratorKind kind, Vars parts, Var counter) {
  return tracer.make(
      var::Iterator{kind, std::move(parts), counter == nullptr ? Bounds{} : bounds_of(tracer, counter)});
}

Var iterate_range(Tracer& tracer, const var::Range& range) {
  const Size step = step_of(tracer, range.step, "the step of a range");
  if (!scalar_type_of(tracer, range.start) || !scalar_type_of(tracer, range.stop) ||
      !tracer.builder.bounds(step).is_within({-0x1p61L, 0x1p61L})) {
    throw Unsupported(Why::range_too_wide);
  }
  return new_iterator(tracer, IteratorKind::range, {range.start, range.stop, from_size(tracer, step)},
                      range.start);
}

/// Whether a local leads to it or to one of its sources, so that the program could see how far it has got.
bool is_named(Tracer& tracer, Var variable) {
  const auto leads_there = [&](Var local) {
    return tracer.path.reaches(local, [&](Var each) { return each == variable; });
  };
  const auto* iterator = tracer.as<var::Iterator>(variable);
  return std::ranges::any_of(
             tracer.path.frames,
             [&](const Frame& frame) { return std::ranges::any_of(frame.locals, leads_there); }) ||
         (iterator != nullptr &&
          std::ranges::any_of(sources_of(*iterator), [&](Var source) { return is_named(tracer, source); }));
}

bool reads_a_list(Tracer& tracer, Var variable) {
  const var::Iterator& iterator = iterator_of(tracer, variable);
  if (iterator.kind == IteratorKind::items) return tracer.as<var::Array>(iterator.parts[0]) == nullptr;
  return std::ranges::any_of(sources_of(iterator), [&](Var source) { return reads_a_list(tracer, source); });
}

/// One that the graph computes is positive.
Size step_in(Tracer& tracer, const var::Iterator& iterator) {
  const auto* computed = tracer.as<var::Runtime>(iterator.parts[2]);
  return computed != nullptr ? tracer.builder.size_of(computed->id)
                             : tracer.integer_of(iterator.parts[2], "a step");
}

int64_t direction_of(const Size& step) { return step.is_constant() && step.value() < 0 ? -1 : 1; }

/// The counter, known to lie between where it started and `limit`, which it has not reached.
Var counter_within(Tracer& tracer, const var::Iterator& iterator, Var counter, Var limit, int64_t step) {
  if (tracer.as<var::Runtime>(counter) == nullptr) return counter;
  const Bounds end = bounds_of(tracer, limit);
  const Bounds known =
      step > 0 ? Bounds{iterator.start.low, end.high - 1} : Bounds{end.low + 1, iterator.start.high};
  return from_size(tracer, tracer.builder.assume(size_of(tracer, counter, "a counter"), known));
}

Var advanced(Tracer& tracer, Var counter, const Size& step) {
  if (tracer.as<var::Runtime>(counter) == nullptr && step.is_constant()) {
    return operate(tracer, Operator::add, {counter, from_size(tracer, step)});
  }
  return from_size(tracer, size_of(tracer, counter, "a counter") + step);
}

Var limit_of(Tracer& tracer, const var::Iterator& iterator, int64_t step) {
  if (iterator.kind == IteratorKind::range) return iterator.parts[1];
  Var limit = step > 0 ? length_of(tracer, iterator.parts[0]) : integer(tracer, -1);
  if (limit == nullptr) throw Unsupported(Why::loop_over_object);
  return limit;
}

bool is_read_by_the_run(Tracer& tracer, Var container) {
  return is_open_sequence(tracer, container) &&
         (holds_like_scalars(tracer, container) || listed_form(tracer, container));
}

Var item_at(Tracer& tracer, Var container, Var position) {
  const auto* array = tracer.as<var::Array>(container);
  if (is_read_by_the_run(tracer, container)) {
    const std::optional<Form> form = listed_form(tracer, container);
    return form ? take_listed(tracer, container, size_of(tracer, position, "a position"), *form)
                : take_checked_item(tracer, container, position);
  }
  if (array == nullptr) return load_item(tracer, container, position);
  Builder& builder = tracer.builder;
  tracer.begin_op("index");
  const Size index = size_of(tracer, position, "a position");
  const ValueId row =
      builder.view(array->id, without_axis(sliced(builder.layout(array->id), 0, index, 1), 0));
  return placed(tracer, tracer.array_or_scalar(builder.rank(row) == 0 ? builder.copy(row) : row),
                array->is_tensor);
}

Var dict_item(Tracer& tracer, const var::Iterator& iterator) {
  const auto& [key, value] =
      dict_of(tracer, iterator.parts[0]).items[tracer.integer_of(iterator.parts[1], "a position")];
  const auto method = tracer.known_value(iterator.parts[3]).cast<std::string>();
  if (method == "values") return value;
  return method == "keys" ? tracer.constant(key) : tracer.tuple({tracer.constant(key), value});
}

}  // namespace

Var to_index(Tracer& tracer, Var variable, const char* role) {
  return python_dtype(tracer, variable) == DType::int64 ? variable
                                                        : from_size(tracer, size_of(tracer, variable, role));
}

Var iterate(Tracer& tracer, Var iterable) {
  iterable = without_names(tracer, iterable);
  const bool is_iterator = tracer.as<var::Iterator>(iterable) != nullptr;
  // Once it has run out it stays so, however its list grows; and a set may not change under a loop.
  if (((is_iterator && reads_a_list(tracer, iterable)) || tracer.as<var::Set>(iterable) != nullptr) &&
      is_named(tracer, iterable)) {
    throw Unsupported(Why::loop_over_named_iterator);
  }
  if (is_iterator) return iterable;
  if (const auto* range = tracer.as<var::Range>(iterable)) return iterate_range(tracer, *range);
  Var zero = integer(tracer, 0);
  const auto* view = tracer.as<var::DictView>(iterable);
  if (view != nullptr || tracer.as<var::Dict>(iterable) != nullptr) {
    Var dict = view != nullptr ? view->dict : iterable;
    Var method = tracer.constant(py::str(view != nullptr ? view->method : "keys"));
    return new_iterator(tracer, IteratorKind::dict, {dict, zero, length_of(tracer, dict), method}, nullptr);
  }
  const auto* constant = tracer.as<var::Constant>(iterable);
  const bool is_text = constant != nullptr && PyUnicode_CheckExact(constant->value.ptr());
  if (is_text || tracer.as<var::Set>(iterable) != nullptr ||
      (constant != nullptr && PyFrozenSet_CheckExact(constant->value.ptr()))) {
    iterable = tracer.constant(py::tuple(tracer.known_value(iterable)));
  }
  if (tracer.as<var::Constant>(iterable) != nullptr || length_of(tracer, iterable) == nullptr) {
    throw Unsupported(Why::loop_over_object);
  }
  return new_iterator(tracer, IteratorKind::items, {iterable, zero, integer(tracer, 1)}, zero);
}

void open_long_lists(Tracer& tracer, Var variable) {
  constexpr Py_ssize_t longest_unrolled_list = 16;
  auto* iterator = std::get_if<var::Iterator>(&variable->state);
  if (iterator == nullptr) return;
  for (Var source : sources_of(*iterator)) open_long_lists(tracer, source);
  if (iterator->kind != IteratorKind::items || !iterator->parts[0]->slot) return;
  const Slot slot = iterator->parts[0]->slot.value();
  PyObject* list = tracer.slots()[slot];
  if ((!PyList_CheckExact(list) && !PyTuple_CheckExact(list)) || Py_SIZE(list) <= longest_unrolled_list ||
      std::holds_alternative<var::Object>(iterator->parts[0]->state) ||
      !listed_form(tracer, iterator->parts[0])) {
    return;
  }
  Var open = tracer.passed(slot);
  tracer.guard_type(open);
  open->state = var::Object{};
  tracer.undo.will_change(variable);
  iterator->parts[0] = open;
  tracer.outside.opened_lists.insert(slot);
}

Var iterate_in_loop(Tracer& tracer, Var iterable) {
  if (Var vector = vector_behind_flat(tracer, iterable)) {
    // Whoever else holds it would see that it has moved.
    bool is_held = false;
    tracer.path.for_each_root([&](Var root) {
      is_held = is_held || Path().reaches(root, [&](Var each) { return each == iterable; });
    });
    if (is_held) throw Unsupported(Why::loop_over_named_iterator);
    iterable = vector;
  }
  Var variable = iterate(tracer, iterable);
  open_long_lists(tracer, variable);
  const std::optional<int64_t> length = items_left(tracer, variable);
  const auto is_native = [](const OpenLoop* loop) { return loop->plan != LoopPlan::unrolled; };
  const bool is_nested = std::ranges::any_of(
      tracer.path.frames, [&](const Frame& frame) { return std::ranges::any_of(frame.loops, is_native); });
  const bool is_short = length &&
                        *length <= (is_nested ? longest_unrolled_loop / 2 : longest_unrolled_loop) &&
                        tracer.unrolling.take_iterations(*length);
  tracer.undo.will_change(variable);
  var::Iterator& iterator = iterator_of(tracer, variable);
  iterator.is_looped = true;
  iterator.is_unrolled = iterator.is_unrolled || is_short;
  return variable;
}

Var has_next(Tracer& tracer, Var variable) {
  const var::Iterator& iterator = iterator_of(tracer, variable);
  if (iterator.kind == IteratorKind::dict) {
    if (std::ssize(dict_of(tracer, iterator.parts[0]).items) !=
        tracer.integer_of(iterator.parts[2], "a size")) {
      throw Unsupported(Why::dict_changes_size);
    }
    return operate(tracer, Operator::less, {iterator.parts[1], iterator.parts[2]});
  }
  if (iterator.kind == IteratorKind::range || iterator.kind == IteratorKind::items) {
    const Size stride = step_in(tracer, iterator);
    const int64_t step = direction_of(stride);
    Var limit = limit_of(tracer, iterator, step);
    Var counter = iterator.parts[iterator.kind == IteratorKind::range ? 0 : 1];
    if (iterator.kind == IteratorKind::items && is_read_by_the_run(tracer, iterator.parts[0])) {
      if (const std::optional<Form> form = listed_form(tracer, iterator.parts[0])) {
        check_listed(tracer, iterator.parts[0], size_of(tracer, counter, "a position"), *form);
      } else {
        check_next_item(tracer, iterator.parts[0], counter);
      }
    } else if (is_changed_list(tracer, iterator.parts[0])) {
      throw Unsupported(Why::loop_over_changing_length);
    }
    if (stride != step && (tracer.as<var::Runtime>(counter) != nullptr || !stride.is_constant())) {
      const Size end = size_of(tracer, limit, "a bound");
      const auto edge = static_cast<int64_t>(step > 0 ? safe_counter.high : safe_counter.low);
      tracer.builder.check(step > 0 ? tracer.builder.compare(Primitive::less, end, edge)
                                    : tracer.builder.compare(Primitive::less, edge, end),
                           Why::range_near_limit);
    }
    return operate(tracer, step > 0 ? Operator::less : Operator::greater, {counter, limit});
  }
  Var answer = tracer.constant(py::bool_(!iterator.parts.empty()));
  for (Var source : sources_of(iterator)) {
    answer = operate(tracer, Operator::bit_and, {answer, has_next(tracer, source)});
  }
  return answer;
}

Var take_next(Tracer& tracer, Var variable) {
  tracer.undo.will_change(variable);
  var::Iterator& iterator = iterator_of(tracer, variable);
  Vars& parts = iterator.parts;
  if (iterator.kind == IteratorKind::zip) {
    Vars items;
    for (Var source : parts) items.push_back(take_next(tracer, source));
    return tracer.tuple(std::move(items));
  }
  if (iterator.kind == IteratorKind::enumerate) {
    Var count = parts[1];
    if (tracer.as<var::Runtime>(count) != nullptr) {
      count = from_size(tracer, tracer.builder.assume(size_of(tracer, count, "a count"),
                                                      {iterator.start.low, safe_counter.high}));
    }
    parts[1] = advanced(tracer, count, 1);
    return tracer.tuple({count, take_next(tracer, parts[0])});
  }
  if (iterator.kind == IteratorKind::dict) {
    Var item = dict_item(tracer, iterator);
    parts[1] = advanced(tracer, parts[1], 1);
    return item;
  }
  const Size stride = step_in(tracer, iterator);
  const int64_t step = direction_of(stride);
  Var& counter = parts[iterator.kind == IteratorKind::range ? 0 : 1];
  Var taken = counter_within(tracer, iterator, counter, limit_of(tracer, iterator, step), step);
  counter = advanced(tracer, taken, stride);
  return iterator.kind == IteratorKind::range ? taken : item_at(tracer, parts[0], taken);
}

Vars items_of(Tracer& tracer, Var iterable) {
  if (const auto* sequence = tracer.as<var::Sequence>(iterable)) return sequence->items;
  Var iterator = iterate(tracer, iterable);
  if (reads_open_sequence(tracer, iterator)) {
    throw Unsupported(Why::changing_sequence_read_whole);
  }
  Vars items;
  while (truth(tracer, has_next(tracer, iterator))) {
    if (std::ssize(items) == Tracer::most_container_items) {
      throw Unsupported(Why::too_many_items);
    }
    items.push_back(take_next(tracer, iterator));
  }
  return items;
}

std::optional<int64_t> items_left(Tracer& tracer, Var variable) {
  const var::Iterator& iterator = iterator_of(tracer, variable);
  if (iterator.kind == IteratorKind::dict) return std::ssize(dict_of(tracer, iterator.parts[0]).items);
  if (iterator.kind == IteratorKind::range || iterator.kind == IteratorKind::items) {
    if (!step_in(tracer, iterator).is_constant()) return std::nullopt;
    const int64_t step = step_in(tracer, iterator).value();
    const auto* counter =
        tracer.as<var::Constant>(iterator.parts[iterator.kind == IteratorKind::range ? 0 : 1]);
    const auto* limit = tracer.as<var::Constant>(limit_of(tracer, iterator, step));
    if (counter == nullptr || limit == nullptr) return std::nullopt;
    const double count =
        (limit->value.cast<double>() - counter->value.cast<double>()) / static_cast<double>(step);
    return static_cast<int64_t>(std::clamp(std::ceil(count), 0.0, 1e18));
  }
  std::optional<int64_t> least = iterator.parts.empty() ? std::optional<int64_t>(0) : std::nullopt;
  for (Var source : sources_of(iterator)) {
    if (const std::optional<int64_t> own = items_left(tracer, source)) {
      least = std::min(*own, least.value_or(*own));
    }
  }
  return least;
}

std::optional<double> likely_items(Tracer& tracer, Var variable) {
  const var::Iterator& iterator = iterator_of(tracer, variable);
  if (iterator.kind == IteratorKind::range || iterator.kind == IteratorKind::items) {
    const std::optional<double> step = likely_value(tracer, iterator.parts[2]);
    if (step.value_or(0) == 0) return std::nullopt;
    const std::optional<double> counter =
        likely_value(tracer, iterator.parts[iterator.kind == IteratorKind::range ? 0 : 1]);
    const std::optional<double> limit = likely_value(tracer, limit_of(tracer, iterator, *step < 0 ? -1 : 1));
    return counter && limit ? std::optional(std::max(1.0, (*limit - *counter) / *step)) : std::nullopt;
  }
  std::optional<double> least;
  if (iterator.kind == IteratorKind::dict) return least;
  for (Var source : sources_of(iterator)) {
    if (const std::optional<double> own = likely_items(tracer, source)) {
      least = std::min(*own, least.value_or(*own));
    }
  }
  return least;
}

bool reads_open_sequence(Tracer& tracer, Var variable) {
  const var::Iterator& iterator = iterator_of(tracer, variable);
  if (iterator.kind == IteratorKind::items) return is_open_sequence(tracer, iterator.parts[0]);
  return std::ranges::any_of(sources_of(iterator),
                             [&](Var source) { return reads_open_sequence(tracer, source); });
}

LoopPlan best_plan_for(Tracer& tracer, Var variable) {
  const auto* iterator = tracer.as<var::Iterator>(variable);
  if (iterator == nullptr) return LoopPlan::unrolled;
  LoopPlan plan =
      iterator->is_unrolled || iterator->kind == IteratorKind::dict ? LoopPlan::unrolled : LoopPlan::native;
  if (iterator->kind == IteratorKind::items && tracer.as<var::Array>(iterator->parts[0]) == nullptr) {
    if (!is_open_sequence(tracer, iterator->parts[0])) return LoopPlan::unrolled;
    return is_read_by_the_run(tracer, iterator->parts[0]) ? LoopPlan::native : LoopPlan::cut;
  }
  for (Var source : sources_of(*iterator)) plan = std::max(plan, best_plan_for(tracer, source));
  return plan;
}

Var make_range(Tracer& tracer, const Vars& arguments) {
  Vars parts = arguments.size() == 1 ? Vars{integer(tracer, 0), arguments[0]} : arguments;
  parts.resize(3, integer(tracer, 1));
  for (Var& part : parts) part = to_index(tracer, part, "a bound of a range");
  if (step_of(tracer, parts[2], "the step of a range") == 0) throw Unsupported(Why::range_step_zero);
  return tracer.make(var::Range{parts[0], parts[1], parts[2]});
}

Var zip(Tracer& tracer, const Vars& arguments, bool strict) {
  Vars sources;
  for (Var argument : arguments) {
    Var source = iterate(tracer, argument);
    // Python takes an item from it even when a later one has run out.
    if (is_named(tracer, source) || std::ranges::count(sources, source) > 0) {
      throw Unsupported(Why::zip_of_named_iterator);
    }
    sources.push_back(source);
  }
  const auto is_as_long = [&](Var source) {
    return items_left(tracer, source) && items_left(tracer, source) == items_left(tracer, sources[0]);
  };
  if (strict && !std::ranges::all_of(sources, is_as_long)) {
    throw Unsupported(Why::strict_zip);
  }
  return new_iterator(tracer, IteratorKind::zip, std::move(sources), nullptr);
}

Var enumerate(Tracer& tracer, const Vars& arguments) {
  Var count = integer(tracer, arguments.size() == 2 ? tracer.integer_of(arguments[1], "a start") : 0);
  if (!bounds_of(tracer, count).is_within({-0x1p61L, 0x1p61L})) {
    throw Unsupported(Why::count_too_wide);
  }
  return new_iterator(tracer, IteratorKind::enumerate, {iterate(tracer, arguments[0]), count}, count);
}

Var reversed(Tracer& tracer, const Vars& arguments) {
  Var source = without_names(tracer, arguments[0]);
  const auto minus = [&](Var left, Var right) { return operate(tracer, Operator::subtract, {left, right}); };
  if (const auto* range = tracer.as<var::Range>(source)) {
    // The last item is what is left of the span after whole steps, back from its end.
    const int64_t step = tracer.integer_of(range->step, "a step");
    Var end = minus(range->stop, integer(tracer, step > 0 ? 1 : -1));
    Var last =
        std::abs(step) == 1
            ? end
            : minus(end, operate(tracer, Operator::remainder, {minus(end, range->start), range->step}));
    return iterate_range(
        tracer, {last, minus(range->start, integer(tracer, step > 0 ? 1 : -1)), integer(tracer, -step)});
  }
  if (tracer.as<var::Sequence>(source) == nullptr && tracer.as<var::Array>(source) == nullptr) return nullptr;
  Var length = length_of(tracer, source);
  if (length == nullptr) return nullptr;
  Var last = minus(length, integer(tracer, 1));
  return new_iterator(tracer, IteratorKind::items, {source, last, integer(tracer, -1)}, last);
}

}  // namespace jitscope::python
