#include "engine/runtime/host/thread_pool.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>
#include <vector>

namespace jitscope {
namespace {

/// Returns only if two threads really run at once.
void meet_on_two_threads() {
  std::barrier both(2);
  ThreadPool::shared().run(2, 2, [&](int64_t /*task*/, int /*worker*/) { both.arrive_and_wait(); });
}

TEST(ThreadPool, EveryTaskRunsOnceThoughCallersCompete) {
  const auto caller = [] {
    for (int round = 0; round < 300; ++round) {
      std::vector<int> runs(50);
      const int threads = 1 + round % 4;
      ThreadPool::shared().run(std::ssize(runs), threads,
                               [&](int64_t task, int worker) { runs[task] += worker < threads ? 1 : 2; });
      ASSERT_THAT(runs, testing::Each(1));
    }
  };
  const std::jthread other(caller);
  caller();
}

TEST(ThreadPool, AForkedChildGetsWorkersOfItsOwn) {
  meet_on_two_threads();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    meet_on_two_threads();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace jitscope
