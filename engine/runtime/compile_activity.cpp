#include "engine/runtime/compile_activity.h"

#include <pthread.h>

namespace jitscope {

CompileActivity::Running::Running() {
  // A forked child has none of the threads that were compiling.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { state() -= state() % one_start; });
  state().fetch_add(one_start + 1, std::memory_order_relaxed);
}

}  // namespace jitscope
