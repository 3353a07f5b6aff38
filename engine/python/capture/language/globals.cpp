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
