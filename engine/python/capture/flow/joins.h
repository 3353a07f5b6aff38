#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/python/capture/tracer.h"

/// Where paths meet. They may share what follows if their objects have the same structure, and differ only in
/// numbers, in the offsets of views, and in which of the graph's own arrays they hold.
///
/// Every path here has saved its contents.
namespace jitscope::python {

/// A block that paths jump to, and the state in which it starts.
struct Join {
  Path path;
  /// In the order of its parameters.
  std::vector<Route> scalars;
  std::vector<Route> arrays;

  [[nodiscard]] bool takes(const Route& route) const;
};

/// Where the two differ; nothing if they cannot share a block.
std::optional<std::set<Route>> differences(Tracer& tracer, const Path& first, const Path& second);
/// A new block that starts as `model` stands, but takes what is at those routes as parameters.
Join make_join(Tracer& tracer, Path model, const std::set<Route>& varying);
/// Ends the path's block. The join must take whatever differs.
void jump_to(Tracer& tracer, const Join& join, const Path& path);
/// So that values which nothing reads do not keep paths apart.
void drop_dead_locals(Tracer& tracer, Path& path);

/// At the head of a loop that ends at that instruction: its counters, and the scalars that it computes anew.
/// Knowing them spares the capture a try.
std::set<Route> likely_to_vary(Tracer& tracer, int end);

}  // namespace jitscope::python
