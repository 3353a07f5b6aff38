#pragma once

#include "engine/python/capture/call_operands.h"

namespace jitscope::python {

/// What a call will give, as far as trials on made-up operands can tell. The run checks it, so a wrong guess
/// costs only time.
struct Foresight {
  struct Result {
    ResultType type;
    /// Nothing for an extent that only the call tells.
    std::vector<std::optional<Size>> shape;
    bool is_view = false;
  };

  std::vector<Result> results;
  /// The class of the tuple or list that holds them. Null for one result, or for None.
  py::object sequence;
};

/// Nothing if the trials raise, warn, or give what a graph cannot hold. `counts_items`: the first extent of
/// each result depends on the items.
std::optional<Foresight> foresee(Tracer& tracer, const Invocation& invocation, const Values& operands,
                                 bool counts_items);

}  // namespace jitscope::python
