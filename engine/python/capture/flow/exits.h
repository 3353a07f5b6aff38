#pragma once

#include <memory>
#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// The state of the current path, written down for an exit.
struct Snapshot {
  std::shared_ptr<const Recipe> recipe;
  Values live;
  bool has_worked = false;
};

/// Locals that nothing will read again can still be seen by a callee that looks at its caller's frame. But
/// keeping them for an exit that is hardly ever taken would cost every call their stores.
enum class DeadLocals : uint8_t { kept, dropped };

/// Whether letting go of it could end the life of an object that Python has seen. Before the first callback
/// there is none: the caller holds the arguments.
bool holds_pythons_object(const Tracer& tracer, const Path& path, Var variable);

Snapshot snapshot_frames(Tracer& tracer, DeadLocals dead_locals);
Snapshot snapshot_result(Tracer& tracer, Var result);

/// The reason is blamed on the current line.
ExitId add_exit(Tracer& tracer, ExitPlan::Kind kind, const Snapshot& snapshot, const Reason& reason);

}  // namespace jitscope::python
