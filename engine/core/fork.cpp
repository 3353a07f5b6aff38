#include "engine/core/fork.h"

#include <pthread.h>

#include <array>
#include <atomic>

namespace jitscope {
namespace {

constexpr auto stage_count = static_cast<size_t>(ForkStage::count);

struct Stage {
  ForkHandlers handlers;
  std::atomic<bool> is_set = false;
};

/// They have no lock: a thread that waited for one inside a static's initialiser would leave that static half
/// made in the child.
constinit std::array<Stage, stage_count> stages{};
/// A stage that is set in the middle of a fork must not undo what it never did.
thread_local constinit std::array<bool, stage_count> is_prepared{};

void prepare() {
  for (size_t position = 0; position < stage_count; ++position) {
    const Stage& stage = stages[position];
    is_prepared[position] = stage.is_set && stage.handlers.prepare != nullptr;
    if (is_prepared[position]) stage.handlers.prepare();
  }
}

template <void (*ForkHandlers::*handler)()>
void go_on() {
  for (size_t position = stage_count; position-- > 0;) {
    const Stage& stage = stages[position];
    const bool takes_part = stage.is_set && (is_prepared[position] || stage.handlers.prepare == nullptr);
    if (takes_part && stage.handlers.*handler != nullptr) (stage.handlers.*handler)();
  }
}

}  // namespace

void on_fork(ForkStage stage, ForkHandlers handlers) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(prepare, go_on<&ForkHandlers::in_parent>, go_on<&ForkHandlers::in_child>);
  });
  Stage& own = stages[static_cast<size_t>(stage)];
  own.handlers = handlers;
  own.is_set = true;
}

}  // namespace jitscope
