#include "engine/python/capture/language/globals.h"

#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// The first of a resumed capture's arguments is a function with the outermost frame's globals.
constexpr Slot globals_of_the_loop = 1;

bool has_globals_of_the_loop(Tracer& tracer, Slot subject) {
  return subject == globals_of_the_loop ||
         tracer.observe(
             {.kind = Guard::Kind::shares_globals, .subject = subject, .other = globals_of_the_loop});
}

/// Null unless this path has assigned that global, of the module of the function in that slot.
AttributeStore* assignment_to(Tracer& tracer, Slot function, const py::object& name) {
  for (AttributeStore& store : tracer.path.stores) {
    if (!store.is_global || !store.name.equal(name)) continue;
    const Slot other = store.owner->slot.value();
    if (other == function ||
        tracer.observe({.kind = Guard::Kind::shares_globals, .subject = function, .other = other})) {
      return &store;
    }
  }
  return nullptr;
}

}  // namespace

Var load_global(Tracer& tracer, const py::object& name) {
  const Slot owner = tracer.path.frames.back().globals_owner;
  if (const AttributeStore* assigned = assignment_to(tracer, owner, name)) return assigned->value;
  const TakenLoop* loop = tracer.taken_loop();
  const std::optional<size_t> local = loop == nullptr ? std::nullopt : loop->local_of(name);
  Var found = local && has_globals_of_the_loop(tracer, owner)
                  ? tracer.path.frames[0].locals[*local]
                  : tracer.fetch({.kind = Guard::Kind::fetch_global, .subject = owner, .object = name},
                                 to_utf8(name));
  if (found == nullptr) throw Unsupported(Why::undefined_name, to_utf8(name));
  return found;
}

void store_global(Tracer& tracer, const py::object& name, Var value) {
  const TakenLoop* loop = tracer.path.frames.back().code->taken_loop();
  const std::optional<size_t> local = loop == nullptr ? std::nullopt : loop->local_of(name);
  if (local) {
    tracer.path.frames[0].locals[*local] = value;
    return;
  }
  const Slot owner = tracer.path.frames.back().globals_owner;
  const bool is_the_loops = tracer.taken_loop() != nullptr && tracer.taken_loop()->local_of(name);
  // Only in a plain dict is a global found, or assigned without running code.
  if (is_the_loops || tracer.hints.leaves_globals_to_python ||
      tracer.fetch({.kind = Guard::Kind::fetch_global, .subject = owner, .object = name}, to_utf8(name)) ==
          nullptr) {
    throw Unsupported(Why::store_global);
  }
  tracer.note_assigned(name);
  tracer.outside.note_attribute_store(owner);
  tracer.outside.assigned_globals.emplace_back(owner, name);
  if (AttributeStore* earlier = assignment_to(tracer, owner, name)) {
    earlier->value = value;
  } else {
    tracer.path.stores.push_back(
        {.owner = tracer.passed(owner), .name = name, .value = value, .is_global = true});
  }
}

Var import_loaded_module(Tracer& tracer, const py::object& name, Var level, Var wanted) {
  const py::object names = tracer.value_of(wanted, "a name");
  const auto module_named = [&](const py::object& full) {
    Var module = tracer.fetch({.kind = Guard::Kind::fetch_module,
                               .subject = tracer.path.frames.back().globals_owner,
                               .object = full},
                              to_utf8(full));
    if (module == nullptr) throw Unsupported(Why::import_statement);
    return module;
  };
  if (tracer.integer_of(level, "a level") != 0) throw Unsupported(Why::import_statement);
  Var module = module_named(name);
  if (names.is_none()) {
    const std::string full = to_utf8(name);
    return module_named(owned(PyUnicode_InternFromString(full.substr(0, full.find('.')).c_str())));
  }
  // A package would load whichever of them it lacks.
  for (const py::handle each : names) {
    const Guard read{.kind = Guard::Kind::fetch_attribute,
                     .subject = module->slot.value(),
                     .object = py::reinterpret_borrow<py::object>(each)};
    if (tracer.fetch(read, to_utf8(name) + "." + to_utf8(each)) == nullptr) {
      throw Unsupported(Why::import_statement);
    }
  }
  return module;
}

void guard_assigned_globals(Tracer& tracer) {
  using Kind = Guard::Kind;
  if (tracer.outside.assigned_globals.empty()) return;
  // A copy, because looking adds guards.
  for (const Guard& use : std::vector(tracer.guards().checks)) {
    if (use.kind != Kind::fetch_attribute && use.kind != Kind::fetch_value &&
        use.kind != Kind::stores_plainly) {
      continue;
    }
    for (const auto& [function, name] : tracer.outside.assigned_globals) {
      if (!is_same_value(use.object.ptr(), name.ptr()) ||
          !tracer.observe({.kind = Kind::shares_globals, .subject = use.subject, .other = function})) {
        continue;
      }
      tracer.hints.leaves_globals_to_python = true;
      throw Retrace{};
    }
  }
}

void guard_names_of_the_loop(Tracer& tracer) {
  using Kind = Guard::Kind;
  const TakenLoop* loop = tracer.taken_loop();
  if (loop == nullptr || loop->names.empty()) return;
  // A copy, because looking adds guards.
  for (const Guard& read : std::vector(tracer.guards().checks)) {
    const bool is_by_name = read.kind == Kind::fetch_attribute || read.kind == Kind::fetch_value ||
                            read.kind == Kind::stores_plainly;
    if (is_by_name && loop->local_of(read.object) && has_globals_of_the_loop(tracer, read.subject)) {
      throw Unsupported(Why::global_reached_otherwise, to_utf8(read.object), tracer.label_of(read.subject));
    }
  }
}

}  // namespace jitscope::python
