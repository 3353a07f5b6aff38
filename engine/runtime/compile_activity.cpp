#include "engine/runtime/compile_activity.h"

#include "engine/core/fork.h"

namespace jitscope {

CompileActivity::Running::Running() {
  // A forked child has none of the threads that were compiling.
  [[maybe_unused]] static const bool is_guarded = [] {
    on_fork(ForkStage::compile_activity, {.in_child = [] { state() -= state() % one_start; }});
    return true;
  }();
  state().fetch_add(one_start + 1, std::memory_order_relaxed);
}

}  // namespace jitscope
