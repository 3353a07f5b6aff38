#pragma once

#include <functional>

#include "engine/ops/traits.h"
#include "engine/python/capture/tracer.h"

/// Makes a graph do what the eager executor would: which results are tensors, and which inputs are cast.
namespace jitscope::python {

struct OpSite {
  /// Which tensors would send the op to the executor.
  enum Dispatch : uint8_t { by_inputs, by_self, never };

  ops::Traits traits;
  Dispatch dispatch = by_inputs;
  bool in_place = false;
};

/// Every NumPy op of the program's comes through here. `lower` captures the op itself.
Var capture_op(Tracer& tracer, const OpSite& site, const Arguments& arguments,
               const std::function<Var(const Arguments&)>& lower);

/// The same array as a tensor, or as NumPy's own. Any other variable stays as it is.
Var placed(Tracer& tracer, Var variable, bool is_tensor);
bool is_tensor(Tracer& tracer, Var variable);
bool is_same_array(Tracer& tracer, Var left, Var right);

}  // namespace jitscope::python
