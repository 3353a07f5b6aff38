#include "engine/runtime/second_compile.h"

#include <algorithm>
#include <system_error>

#include "engine/runtime/compile_activity.h"
#include "engine/runtime/compile_gate.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope {

bool SecondCompile::suits(const Schedule& schedule) {
  // A smaller graph takes only a few milliseconds more, and one long run of it could not change its code.
  constexpr size_t least_steps = 48;
  size_t steps = schedule.tasks.size();
  for (const Schedule::Block& block : schedule.blocks) steps += block.steps.size();
  return steps >= least_steps && std::ranges::any_of(schedule.blocks, [](const Schedule::Block& block) {
           return block.interruption.has_value();
         });
}

void SecondCompile::expect(int64_t first_compile_ns) {
  constexpr int64_t compiles_to_wait = 4;
  ns_left_ = compiles_to_wait * first_compile_ns;
}

bool SecondCompile::note_run(int64_t duration_ns) {
  const int64_t before = ns_left_.fetch_sub(duration_ns);
  return before > 0 && before <= duration_ns;
}

void SecondCompile::start(std::shared_ptr<const Schedule> schedule, std::atomic<uint32_t>& news) {
  const auto compile = [this, schedule = std::move(schedule), &news] {
    try {
      const CompileActivity::Running running;
      const CpuCompile inside;
      program_ = inside.backend().compile(*schedule, Effort::full, CpuCompile::let_a_fork_pass).release();
      ++news;
    } catch (const std::exception&) {
      return;  // The first code goes on serving.
    }
  };
  try {
    start_background_thread("jitscope-build", compile);
  } catch (const std::system_error&) {
    return;
  }
}

}  // namespace jitscope
