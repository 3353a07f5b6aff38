#pragma once

#include <memory>

#include "engine/devices/ascend/cann.h"
#include "engine/devices/interface/driver.h"

namespace jitscope::ascend {

/// Where one device's work goes.
struct Queue {
  const Cann& cann;
  Handle context = nullptr;
  Handle stream = nullptr;
  /// Made when it is needed. No thread may wait for a stream that is being captured, so this is another.
  Handle capture_stream = nullptr;
  bool can_capture = false;

  [[nodiscard]] ContextScope enter() const { return {cann, context}; }
};

/// Runs each statement as calls of aclnn operators. It replays them as a captured graph if it can, and
/// otherwise from a list of prepared calls.
std::unique_ptr<DeviceProgram> make_program(Queue& queue, const Schedule& schedule);

}  // namespace jitscope::ascend
