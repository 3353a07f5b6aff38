#include "engine/python/capture/flow/joins.h"

#include <algorithm>
#include <map>

#include "engine/core/overloaded.h"
#include "engine/python/capture/flow/exits.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/python_scalars.h"

namespace jitscope::python {
namespace {

/// The last step of a route into an array or a scalar.
constexpr int to_root = -1;
constexpr int to_offset = -2;
constexpr int to_origin = -3;
/// A step from a borrowed array to what it is a copy of.
constexpr int to_source = -4;
constexpr size_t longest_route = 64;

Route extended(const Route& route, int step) {
  Route longer(route.size() + 1, step);
  std::ranges::copy(route, longer.begin());
  return longer;
}

/// In the order of `Path::for_each_root`.
Vars roots_of(const Path& path) {
  Vars roots;
  for (const Frame& frame : path.frames) {
    roots.insert(roots.end(), frame.locals.begin(), frame.locals.end());
    roots.insert(roots.end(), frame.stack.begin(), frame.stack.end());
  }
  for (const AttributeStore& store : path.stores) roots.push_back(store.value);
  return roots;
}

/// Then two names for one computed number must stay two names for one object.
bool minds_aliases_of_immutables(const Path& path) {
  return std::ranges::any_of(path.frames,
                             [](const Frame& frame) { return frame.code->compares_identities(); });
}

/// Pairs things one to one.
template <class Thing>
class Pairs {
 public:
  /// Nothing if both are new, and then they are paired; otherwise whether they are each other's.
  std::optional<bool> meet(Thing first, Thing second) {
    if (const auto known = partners_.find(first); known != partners_.end()) return known->second == second;
    if (!taken_.insert(second).second) return false;
    partners_[first] = second;
    return std::nullopt;
  }

 private:
  std::map<Thing, Thing> partners_;
  std::set<Thing> taken_;
};

/// Everything of two variables of one kind but their parts.
bool have_same_label(const Variable::State& first, const Variable::State& second) {
  const auto are_same = [](const py::object& a, const py::object& b) {
    return is_same_value(a.ptr(), b.ptr());
  };
  const auto key_of = [](const auto& item) -> const py::object& { return item.first; };
  return std::visit(
      Overloaded{
          [&](const var::Constant& a, const var::Constant& b) { return are_same(a.value, b.value); },
          [](const var::Array& a, const var::Array& b) { return a.is_tensor == b.is_tensor; },
          [](const var::Sparse& a, const var::Sparse& b) {
            return a.source == b.source && a.is_tensor == b.is_tensor;
          },
          [](const var::Sequence& a, const var::Sequence& b) { return a.is_list == b.is_list; },
          [&](const var::Dict& a, const var::Dict& b) {
            return std::ranges::equal(a.items, b.items, are_same, key_of, key_of);
          },
          [&](const var::Set& a, const var::Set& b) {
            return std::ranges::equal(a.additions, b.additions, are_same);
          },
          [](const var::Function& a, const var::Function& b) {
            return a.code.is(b.code) && a.globals_owner == b.globals_owner;
          },
          [](const var::ErrorState& a, const var::ErrorState& b) {
            return a.ignored == b.ignored && a.is_entered == b.is_entered;
          },
          [](const var::Method& a, const var::Method& b) { return a.name == b.name; },
          [&](const var::Listed& a, const var::Listed& b) {
            return a.list == b.list && a.attribute.is(b.attribute) && a.type == b.type &&
                   std::ranges::equal(a.way, b.way, are_same);
          },
          [](const var::DictView& a, const var::DictView& b) { return a.method == b.method; },
          [](const var::Iterator& a, const var::Iterator& b) {
            return a.kind == b.kind && a.is_looped == b.is_looped && a.is_unrolled == b.is_unrolled &&
                   b.start.is_within(a.start);
          },
          [&](const auto& /*a*/, const auto& /*b*/) {
            return first.index() == second.index() && !std::holds_alternative<var::Choice>(first);
          },
      },
      first, second);
}

class Matcher {
 public:
  /// What the second path has at a route where a join could take a parameter.
  struct Found {
    Var variable = nullptr;
    bool is_same = false;
  };

  Matcher(Tracer& tracer, const Path& first, const Path& second)
      : tracer_(tracer), first_(first), second_(second) {}

  std::map<Route, Found> found;

  bool run() {
    const auto same_frame = [](const Frame& a, const Frame& b) {
      return a.code == b.code && a.globals_owner == b.globals_owner && a.stack.size() == b.stack.size();
    };
    const auto same_attribute = [](const AttributeStore& a, const AttributeStore& b) {
      return a.owner->slot == b.owner->slot && a.name.equal(b.name) && a.is_global == b.is_global;
    };
    return std::ranges::equal(first_.frames, second_.frames, same_frame) &&
           std::ranges::equal(first_.stores, second_.stores, same_attribute) &&
           match_all(roots_of(first_), roots_of(second_), {});
  }

 private:
  bool match_all(const Vars& first, const Vars& second, const Route& route) {
    if (first.size() != second.size() || route.size() > longest_route) return false;
    for (int position = 0; position < std::ssize(first); ++position) {
      if (first[position] == nullptr && second[position] == nullptr) continue;
      if (!match(first[position], second[position], extended(route, position))) return false;
    }
    return true;
  }

  bool match(Var a, Var b, const Route& route) {
    if (a == nullptr || b == nullptr) return a == b;
    if (minds_aliases_ && scalar_type_of(tracer_, a)) {
      if (const std::optional<bool> known = objects_.meet(a, b)) return *known;
    }
    if (a->slot && a->slot == b->slot) return true;
    if (const std::optional<ScalarType> type = scalar_type_of(tracer_, a)) {
      if (scalar_type_of(tracer_, b) != type) return false;
      const bool has_same_origin = origin_of(tracer_, a) == origin_of(tracer_, b);
      found[route] = {b, has_same_origin && (a == b || is_same_scalar(a, b))};
      found[extended(route, to_origin)] = {b, has_same_origin};
      return true;
    }
    const bool are_constants =
        tracer_.as<var::Constant>(b) != nullptr && tracer_.as<var::Constant>(a) != nullptr;
    // Looking at them may have shown that they are one object.
    if (!are_constants && (a->slot || b->slot)) return a->slot == b->slot;
    const Variable::State& first = first_.state_of(a);
    const Variable::State& second = second_.state_of(b);
    if (!have_same_label(first, second)) return false;
    if (const auto* array = std::get_if<var::Array>(&first)) {
      return !std::get<var::Array>(second).is_scalar && match_arrays(array->id, b, route);
    }
    if (is_mutable(a) || (minds_aliases_ && std::holds_alternative<var::Sequence>(first))) {
      if (const std::optional<bool> known = objects_.meet(a, b)) return *known;
    }
    return match_all(parts_of(first), parts_of(second), route);
  }

  static bool is_same_scalar(Var a, Var b) {
    return std::visit(Overloaded{
                          [](const var::Constant& x, const var::Constant& y) {
                            return is_same_value(x.value.ptr(), y.value.ptr());
                          },
                          [](const var::Runtime& x, const var::Runtime& y) { return x.id == y.id; },
                          [](const var::Array& x, const var::Array& y) { return x.id == y.id; },
                          [](const auto& /*x*/, const auto& /*y*/) { return false; },
                      },
                      a->state, b->state);
  }

  bool match_arrays(ValueId first, Var b, const Route& route) {
    const ValueId second = std::get<var::Array>(b->state).id;
    if (const std::optional<bool> known = arrays_.meet(first, second)) return *known;
    const Value& x = tracer_.builder[first];
    const Value& y = tracer_.builder[second];
    if (x.dtype != y.dtype || x.layout.shape != y.layout.shape || x.layout.strides != y.layout.strides ||
        (x.root == first) != (y.root == second) || x.is_read_only != y.is_read_only) {
      return false;
    }
    if (x.root != first) found[extended(route, to_offset)] = {b, x.layout.offset == y.layout.offset};
    if (const std::optional<bool> known = roots_.meet(x.root, y.root)) return *known;
    if (tracer_.inputs().contains(x.root) || tracer_.inputs().contains(y.root)) return x.root == y.root;
    found[extended(route, to_root)] = {b, x.root == y.root};
    if (!match(source_of_borrowed(tracer_, x.root), source_of_borrowed(tracer_, y.root),
               extended(route, to_source))) {
      return false;
    }
    const Builder& builder = tracer_.builder;
    return builder.dtype(x.root) == builder.dtype(y.root) && builder.layout(x.root) == builder.layout(y.root);
  }

  Tracer& tracer_;
  const Path& first_;
  const Path& second_;
  bool minds_aliases_ = minds_aliases_of_immutables(first_);
  Pairs<Var> objects_;
  Pairs<ValueId> arrays_;
  Pairs<ValueId> roots_;
};

/// Walks as Matcher does, and puts parameters at the routes that vary.
class Generaliser {
 public:
  Generaliser(Tracer& tracer, Join& join, const std::set<Route>& varying)
      : tracer_(tracer), builder_(tracer.builder), join_(join), varying_(varying) {}

  void run() {
    int position = 0;
    join_.path.for_each_root([&](Var& root) { root = generalised(root, {position++}); });
  }

 private:
  ValueId scalar_parameter(const Route& route, DType dtype) {
    join_.scalars.push_back(route);
    return builder_.scalar_parameter(join_.path.block, dtype);
  }

  Var generalised(Var variable, const Route& route) {
    if (variable == nullptr || route.size() > longest_route) return variable;
    if (minds_aliases_ && scalar_type_of(tracer_, variable)) {
      Var& known = immutables_[variable];
      if (known == nullptr) known = varying_.contains(route) ? generalised_scalar(variable, route) : variable;
      return known;
    }
    if (varying_.contains(route) && scalar_type_of(tracer_, variable)) {
      return generalised_scalar(variable, route);
    }
    if (variable->slot) return variable;
    if (const auto* array = std::get_if<var::Array>(&variable->state)) {
      return array->is_scalar ? variable : generalised_array(variable, *array, route);
    }
    if (const auto known = immutables_.find(variable); known != immutables_.end()) return known->second;
    if (is_mutable(variable) && !seen_.insert(variable).second) return variable;
    Variable::State state = variable->state;
    int position = 0;
    bool has_changed = false;
    for_each_part(state, [&](Var& part) {
      Var before = std::exchange(part, generalised(part, extended(route, position++)));
      has_changed = has_changed || part != before;
    });
    if (has_changed && !is_mutable(variable)) {
      Var copy = tracer_.make(std::move(state));
      return minds_aliases_ ? immutables_[variable] = copy : copy;
    }
    variable->state = std::move(state);
    return variable;
  }

  Var generalised_scalar(Var variable, const Route& route) {
    const ScalarType type = scalar_type_of(tracer_, variable).value();
    Var parameter = make_scalar(tracer_, type, scalar_parameter(route, type.dtype));
    const Route origin = extended(route, to_origin);
    parameter->origin = varying_.contains(origin) ? Size::symbol(scalar_parameter(origin, DType::int64))
                                                  : origin_of(tracer_, variable);
    return parameter;
  }

  Var generalised_array(Var variable, const var::Array& array, const Route& route) {
    if (!values_.contains(array.id)) values_[array.id] = generalised_value(array.id, route);
    const ValueId id = values_[array.id];
    Var& known = arrays_[{id, array.is_tensor}];
    if (known == nullptr) {
      known = id == array.id ? variable : tracer_.make(var::Array{.id = id, .is_tensor = array.is_tensor});
    }
    return known;
  }

  ValueId generalised_value(ValueId id, const Route& route) {
    const Value& value = builder_[id];
    const auto [root, is_first] = roots_.try_emplace(value.root, value.root);
    if (is_first && varying_.contains(extended(route, to_root)) && !tracer_.inputs().contains(value.root)) {
      join_.arrays.push_back(extended(route, to_root));
      root->second = builder_.array_parameter(join_.path.block, value.root);
      if (Var source = source_of_borrowed(tracer_, value.root)) {
        tracer_.outside.borrowed[root->second] = generalised(source, extended(route, to_source));
      }
    }
    Layout layout = value.layout;
    if (value.root != id && varying_.contains(extended(route, to_offset))) {
      layout.offset = Size::symbol(scalar_parameter(extended(route, to_offset), DType::int64));
    }
    if (value.root == id) return root->second;
    // Even where nothing varies, each path may have taken the view by itself.
    const ValueId view = builder_.view(root->second, std::move(layout), value.dtype);
    if (value.is_read_only) builder_.make_read_only(view);
    return view;
  }

  Tracer& tracer_;
  Builder& builder_;
  Join& join_;
  const std::set<Route>& varying_;
  bool minds_aliases_ = minds_aliases_of_immutables(join_.path);
  std::set<Var> seen_;
  std::map<Var, Var> immutables_;
  std::map<std::pair<ValueId, bool>, Var> arrays_;
  std::map<ValueId, ValueId> values_;
  std::map<ValueId, ValueId> roots_;
};

void add_scalar(Tracer& tracer, Var variable, const Route& route, std::set<Route>& routes) {
  if (variable == nullptr || !scalar_type_of(tracer, variable)) return;
  routes.insert(route);
  if (origin_of(tracer, variable) != 0) routes.insert(extended(route, to_origin));
}

void add_all_scalars(Tracer& tracer, Var variable, const Route& route, std::set<Route>& routes) {
  add_scalar(tracer, variable, route, routes);
  int position = 0;
  for (Var part : parts_of(variable->state)) {
    add_all_scalars(tracer, part, extended(route, position++), routes);
  }
}

void add_counters(Tracer& tracer, Var variable, const Route& route, std::set<Route>& routes) {
  const auto* iterator = std::get_if<var::Iterator>(&variable->state);
  if (iterator == nullptr) return;
  for (int part = 0; part < std::ssize(iterator->parts); ++part) {
    add_counters(tracer, iterator->parts[part], extended(route, part), routes);
  }
  const int counter = iterator->kind == IteratorKind::range ? 0 : 1;
  if (iterator->kind != IteratorKind::zip) {
    add_scalar(tracer, iterator->parts[counter], extended(route, counter), routes);
  }
}

/// Before 3.12, whatever a comprehension reads is in a cell.
void empty_dead_cells(Tracer& tracer, Path& path) {
  for (const Frame& frame : path.frames) {
    for (size_t local = 0; local < frame.code->bytecode.locals; ++local) {
      Var cell = frame.locals[local];
      const auto* own = cell == nullptr ? nullptr : std::get_if<var::Cell>(&path.state_of(cell));
      const LocalId id{frame.code.get(), local};
      if (own == nullptr || own->content == nullptr || frame.code->is_content_live(frame.current, local) ||
          tracer.hints.kept_locals.contains(id) || holds_pythons_object(tracer, path, own->content)) {
        continue;
      }
      int holders = 0;
      path.for_each_root(
          [&](Var root) { holders += path.reaches(root, [&](Var each) { return each == cell; }) ? 1 : 0; });
      if (holders > 1) continue;
      tracer.dropped_locals.note_dropped_at_join(id);
      path.contents[cell] = var::Cell{};
    }
  }
}

}  // namespace

std::set<Route> likely_to_vary(Tracer& tracer, int end) {
  const Frame& frame = tracer.path.frames.back();
  const Code& code = *frame.code;
  int first = 0;
  for (const Frame& outer : std::span(tracer.path.frames).first(tracer.path.frames.size() - 1)) {
    first += static_cast<int>(outer.locals.size() + outer.stack.size());
  }
  std::set<Route> routes;
  if (code[frame.current].opcode == Opcode::next_or_jump) {
    add_counters(tracer, iterator_in(frame.stack),
                 {first + static_cast<int>(frame.locals.size() + frame.stack.size()) - loop_slots}, routes);
  }
  for (int next = frame.current + 1; next <= end; ++next) {
    const int local = code[next].argument;
    if (code[next].opcode != Opcode::store_local || !code.is_live(frame.current, local) ||
        frame.locals[local] == nullptr) {
      continue;
    }
    // An int may be a shape that only a branch which is never taken assigns.
    const bool is_updated = code[next - 1].opcode == Opcode::operate_in_place;
    // Its guard should name the line that uses it.
    if (!is_updated && std::holds_alternative<var::Unread>(frame.locals[local]->state)) continue;
    const std::optional<ScalarType> type = scalar_type_of(tracer, frame.locals[local]);
    if (is_updated || (type && is_inexact(type->dtype))) {
      add_scalar(tracer, frame.locals[local], {first + local}, routes);
    }
  }
  for (const auto& [local, types] : tracer.hints.loops[tracer.path.location()].mixed) {
    Var variable = local < frame.locals.size() ? frame.locals[local] : nullptr;
    if (variable == nullptr || !std::holds_alternative<var::Mixed>(variable->state)) continue;
    add_all_scalars(tracer, variable, {first + static_cast<int>(local)}, routes);
  }
  return routes;
}

bool Join::takes(const Route& route) const {
  return std::ranges::count(scalars, route) > 0 || std::ranges::count(arrays, route) > 0;
}

std::optional<std::set<Route>> differences(Tracer& tracer, const Path& first, const Path& second) {
  Matcher matcher(tracer, first, second);
  if (!matcher.run()) return std::nullopt;
  std::set<Route> routes;
  for (const auto& [route, found] : matcher.found) {
    if (!found.is_same) routes.insert(route);
  }
  return routes;
}

Join make_join(Tracer& tracer, Path model, const std::set<Route>& varying) {
  model.restore_contents();
  model.block = tracer.builder.new_block();
  tracer.builder.enter(model.block);
  Join join{std::move(model)};
  Generaliser(tracer, join, varying).run();
  join.path.save_contents();
  return join;
}

void jump_to(Tracer& tracer, const Join& join, const Path& path) {
  Matcher matcher(tracer, join.path, path);
  expect(matcher.run(), "a path does not fit the block that it jumps to");
  Builder& builder = tracer.builder;
  builder.enter(path.block);
  const auto array_at = [&](const Route& route) -> const Value& {
    return builder[std::get<var::Array>(matcher.found.at(route).variable->state).id];
  };
  Jump jump{join.path.block};
  for (const Route& route : join.scalars) {
    Var variable = matcher.found.at(route).variable;
    if (route.back() >= 0) {
      jump.arguments.scalars.push_back(scalar_value_of(tracer, variable));
    } else {
      jump.arguments.scalars.push_back(builder.integer(
          route.back() == to_offset ? array_at(route).layout.offset : origin_of(tracer, variable)));
    }
  }
  for (const Route& route : join.arrays) jump.arguments.arrays.push_back(array_at(route).root);
  builder.end_block(std::move(jump));
}

void drop_dead_locals(Tracer& tracer, Path& path) {
  for (Frame& frame : path.frames) {
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      Var& variable = frame.locals[local];
      if (variable == nullptr || frame.code->is_live(frame.current, local)) continue;
      const LocalId id{frame.code.get(), local};
      if (tracer.hints.kept_locals.contains(id) || holds_pythons_object(tracer, path, variable)) continue;
      tracer.dropped_locals.note_dropped_at_join(id);
      variable = nullptr;
    }
  }
  empty_dead_cells(tracer, path);
}

}  // namespace jitscope::python
