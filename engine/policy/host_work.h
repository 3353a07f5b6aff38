#pragma once

#include <string>
#include <string_view>

#include "engine/records/events.h"

namespace jitscope {

/// How the reason starts for work that a device left to the host. Any other Fallback is about CPython.
inline constexpr std::string_view host_work_prefix = "ran on the host, not on ";

inline std::string host_work_reason(Device device, const std::string& cause) {
  return std::string(host_work_prefix) + device.name() + ": " + cause;
}

inline bool is_host_work(const Fallback& why) { return why.reason.starts_with(host_work_prefix); }

}  // namespace jitscope
