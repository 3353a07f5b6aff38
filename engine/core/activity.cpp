#include "engine/core/activity.h"

#include <pthread.h>

#include "engine/core/fork.h"

namespace jitscope {

constinit std::atomic<ThreadActivity*> ThreadActivity::first = nullptr;

const bool ThreadActivity::is_fork_safe = [] {
  const auto forget_other_threads = [] {
    for (ThreadActivity* each = first; each != nullptr; each = each->next_) {
      if (each->thread_ != pthread_self()) each->release();
    }
  };
  on_fork(ForkStage::activities, {.in_child = forget_other_threads});
  return true;
}();

const ThreadActivity* ThreadActivity::of_thread(uint64_t thread) {
  for (const ThreadActivity* each = first; each != nullptr; each = each->next_) {
    if (each->thread_ == thread) return each;
  }
  return nullptr;
}

void ThreadActivity::release() {
  set({});
  set_step(0);
  thread_ = 0;
}

ThreadActivity& ThreadActivity::claim() {
  struct Owner {
    ThreadActivity* own = first;

    Owner() {
      for (; own != nullptr; own = own->next_) {
        if (uint64_t nobody = 0; own->thread_.compare_exchange_strong(nobody, pthread_self())) return;
      }
      own = new ThreadActivity;
      own->thread_ = pthread_self();
      own->next_ = first;
      while (!first.compare_exchange_weak(own->next_, own)) {
      }
    }
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { own->release(); }
  };
  thread_local const Owner owner;
  return *owner.own;
}

}  // namespace jitscope
