#include "engine/python/dispatch/autocast.h"

#include <optional>
#include <utility>
#include <vector>

#include "engine/core/errors.h"
#include "engine/python/dispatch/unit.h"
#include "engine/python/execution/call_stack.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// For each open block, the precision outside it.
thread_local std::vector<std::optional<Precision>> outer_precisions;

/// Reports a block that will not reach arrays. The jitted call around it gave no sign of it, so its eager
/// side is CPython, which casts nothing, and its graphs must do the same.
void report_if_arrays_are_not_covered(const CallStack& stack) {
  for (const FunctionId function : stack.functions()) {
    Unit* unit = LivePolicy::shared().find(function);
    if (unit == nullptr || !unit->is_jitted()) continue;
    const bool is_full = stack.scope.precision_under(unit->policy().settings()) == Precision::keep;
    if (is_full && !unit->mentions_autocast()) {
      unit->status.note_full_precision({.reason = Why::autocast_in_callee});
    }
    return;
  }
}

}  // namespace

void enter_autocast(Precision precision) {
  CallStack& stack = CallStack::of_this_thread();
  if (precision != Precision::keep) report_if_arrays_are_not_covered(stack);
  outer_precisions.push_back(std::exchange(stack.scope.precision, precision));
}

void leave_autocast() {
  if (outer_precisions.empty()) {
    throw UserError("this thread is in no autocast block; end a block on the thread that began it");
  }
  CallStack::of_this_thread().scope.precision = outer_precisions.back();
  outer_precisions.pop_back();
}

}  // namespace jitscope::python
