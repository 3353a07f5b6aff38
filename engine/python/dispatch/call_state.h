#pragma once

#include <optional>

#include "engine/core/clock.h"
#include "engine/python/dispatch/signature_reader.h"
#include "engine/runtime/compile_activity.h"
#include "engine/runtime/device/meter.h"

namespace jitscope::python {

/// A call in progress.
struct CallState {
  Call call;
  ColumnValues values;
  bool is_learning = false;
  /// When its side was chosen.
  CompileActivity compiles;
  /// Mixed precision holds for its NumPy arrays, or may come to. CPython cannot do that, so its eager side is
  /// an unfused capture.
  bool covers_arrays = false;
  /// Its present graph, or the one that it looks for, has its sizes and integers as constants.
  bool wants_constants = false;
  /// It captured, compiled or found code missing after a callback.
  bool was_held_up = false;
  /// A signal has ended its wait for the code after a callback.
  bool has_stopped_waiting = false;
  /// Whether the last graph left through an exit that `splits`.
  bool has_split = false;
  /// Past this, its graph has lost by far, and Python does the rest.
  int64_t deadline_ns = INT64_MAX;
  /// Set if it may use a device, and has the thread's meter meanwhile.
  std::optional<DeviceMeter> outer_meter;

  [[nodiscard]] bool is_overdue() const { return deadline_ns != INT64_MAX && now_ns() > deadline_ns; }
};

}  // namespace jitscope::python
