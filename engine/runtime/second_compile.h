#pragma once

#include <atomic>
#include <memory>

#include "engine/devices/interface/backend.h"

namespace jitscope {

/// Compiles a graph's control code again, with Effort::full and in the background, once it has run a few
/// times as long as its first compile took. Most graphs of a short program never do, and are ready in under
/// half the time.
///
/// Any thread may use it.
class SecondCompile {
 public:
  SecondCompile() = default;
  SecondCompile(const SecondCompile&) = delete;
  SecondCompile& operator=(const SecondCompile&) = delete;
  ~SecondCompile() { delete program_.load(); }

  /// Whether the first compile should spare the effort.
  static bool suits(const Schedule& schedule);
  void expect(int64_t first_compile_ns);

  [[nodiscard]] bool is_waiting() const { return ns_left_.load(std::memory_order_relaxed) > 0; }
  /// Null until it is done.
  [[nodiscard]] const Program* program() const { return program_.load(std::memory_order_acquire); }
  /// True once, when it is time to `start`.
  [[nodiscard]] bool note_run(int64_t duration_ns);
  /// `schedule` shares the ownership of this, and of `news`, which rises at the end.
  void start(std::shared_ptr<const Schedule> schedule, std::atomic<uint32_t>& news);

 private:
  std::atomic<int64_t> ns_left_ = 0;
  std::atomic<const Program*> program_ = nullptr;
};

}  // namespace jitscope
