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

}  // namespace

Var load_global(Tracer& tracer, const py::object& name) {
  const Slot owner = tracer.path.frames.back().globals_owner;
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
  if (!local) throw Unsupported(Why::store_global);
  tracer.path.frames[0].locals[*local] = value;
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
    if (tracer.fetch(read, to_utf8(name) + "." + to_utf8(each)) == nullptr)
      throw Unsupported(Why::import_statement);
  }
  return module;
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
