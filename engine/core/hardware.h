#pragma once

#include <string>

namespace jitscope {

/// The cores that this process may run on.
int usable_cores();

/// What timings depend on: "AMD EPYC 7R13, 2 cores".
const std::string& describe_hardware();

}  // namespace jitscope
