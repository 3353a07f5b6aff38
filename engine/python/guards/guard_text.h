#pragma once

#include <string>
#include <vector>

#include "engine/python/guards/guard.h"

namespace jitscope::python {

/// A few words on an object, found without running user code: "float32[8, 3]", "0.5", "a list of 3".
std::string describe(py::handle object);
/// Its mixed precision and `math`, as in "in float32, fast math"; empty for the defaults.
std::string describe_number_rules(const VectorCall& call);

/// "float32".
std::string dtype_name(const PyArray_Descr* descriptor);

/// What a guard sees in this call, given the outcome of its test. `labels` names the slots.
std::string describe_fact(const Guard& guard, bool outcome, const Slots& slots,
                          const std::vector<std::string>& labels);

}  // namespace jitscope::python
