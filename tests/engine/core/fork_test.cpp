#include "engine/core/fork.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <thread>

namespace jitscope {
namespace {

std::string steps;

template <char step>
void note() {
  steps += step;
}

[[noreturn]] void fork_with_late_stage_first() {
  on_fork(ForkStage::sqlite, {note<'S'>, note<'s'>, note<'z'>});
  on_fork(ForkStage::compile_gate, {note<'G'>, note<'g'>, note<'y'>});
  const pid_t child = fork();
  if (child == 0) _exit(steps == "GSzy" ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  _exit(steps == "GSsg" && status == 0 ? 0 : 1);
}

[[noreturn]] void fork_while_another_thread_sets_a_stage() {
  alarm(60);
  const auto meanwhile = [] {
    std::thread([] { on_fork(ForkStage::sqlite, {note<'S'>, note<'s'>, note<'z'>}); }).join();
    std::thread([] { on_fork(ForkStage::compile_gate, {note<'G'>, note<'g'>, note<'y'>}); }).join();
  };
  on_fork(ForkStage::compile_queue, {.prepare = meanwhile});
  if (fork() == 0) _exit(0);
  _exit(steps == "Ss" ? 0 : 1);
}

TEST(Fork, AStageThatIsSetMeanwhileWaitsForNothingAndUndoesOnlyWhatItDid) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fork_while_another_thread_sets_a_stage(), testing::ExitedWithCode(0), "");
}

TEST(Fork, StagesRunInTheirOwnOrderWhicheverWasUsedFirst) {
  // In a process of its own, because it replaces the real handlers.
  EXPECT_EXIT(fork_with_late_stage_first(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace jitscope
