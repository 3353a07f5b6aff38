#pragma once

#include <exception>
#include <stop_token>

namespace jitscope {

/// Whoever asked for the work no longer wants it.
class Cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "cancelled"; }
};

inline void check_for_stop(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace jitscope
