#pragma once

#include <string>
#include <string_view>

namespace jitscope {

#ifdef __x86_64__
inline constexpr std::string_view architecture_name = "x86-64";
#else
inline constexpr std::string_view architecture_name = "Arm";
#endif

/// The cores that this process may run on.
int usable_cores();

/// What timings depend on: "AMD EPYC 7R13, 2 cores".
const std::string& describe_hardware();

}  // namespace jitscope
