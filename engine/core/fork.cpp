#include "engine/core/fork.h"

#include <pthread.h>

#include <array>
#include <mutex>
#include <ranges>

namespace jitscope {
namespace {

/// Held through a fork, so that no stage joins between its two halves.
constinit std::mutex stages_mutex;
constinit std::array<ForkHandlers, static_cast<size_t>(ForkStage::count)> stages{};

void prepare() {
  stages_mutex.lock();
  for (const ForkHandlers& stage : stages) {
    if (stage.prepare != nullptr) stage.prepare();
  }
}

template <void (*ForkHandlers::*handler)()>
void go_on() {
  for (const ForkHandlers& stage : std::views::reverse(stages)) {
    if (stage.*handler != nullptr) (stage.*handler)();
  }
  stages_mutex.unlock();
}

}  // namespace

void on_fork(ForkStage stage, ForkHandlers handlers) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(prepare, go_on<&ForkHandlers::in_parent>, go_on<&ForkHandlers::in_child>);
  });
  const std::scoped_lock lock(stages_mutex);
  stages[static_cast<size_t>(stage)] = handlers;
}

}  // namespace jitscope
