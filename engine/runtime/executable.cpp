#include "engine/runtime/executable.h"

#include <fmt/format.h>
#include <pthread.h>

#include <mutex>
#include <thread>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/graph/passes.h"
#include "engine/runtime/compile_activity.h"

namespace jitscope {
namespace {

std::mutex compiling;
/// Set once the process is exiting.
std::thread::id last_compiling_thread;

Backend& code_generator() {
  const bool is_allowed =
      last_compiling_thread == std::thread::id() || last_compiling_thread == std::this_thread::get_id();
  if (!is_allowed) throw Unsupported("the process is exiting");
  return cpu_backend();
}

}  // namespace

void guard_compiles_against_fork() {
  constexpr auto unlock = [] { compiling.unlock(); };
  [[maybe_unused]] static const int registered = pthread_atfork([] { compiling.lock(); }, unlock, unlock);
}

void stop_compiles() {
  const std::scoped_lock lock(compiling);
  last_compiling_thread = std::this_thread::get_id();
}

Executable::Executable(Graph graph)
    : sites_(graph.sites),
      schedule_(jitscope::schedule(optimise(std::move(graph)))),
      arena_(plan_arena(schedule_)),
      has_control_code_(schedule_.needs_control_code()) {
  if (schedule_.kernels.empty() && !has_control_code_) return;
  guard_compiles_against_fork();
  const int64_t start_ns = now_ns();
  const std::scoped_lock lock(compiling);
  Backend& backend = code_generator();
  setup_ns_ = now_ns() - start_ns;
  fast_ = backend.compile(schedule_, Variant::fast);
}

Executable::~Executable() { delete checked_.load(); }

const Program& Executable::checked_program() const {
  if (checked_ == nullptr) {
    const CompileActivity::Running running;
    const std::scoped_lock lock(compiling);
    if (checked_ == nullptr) checked_ = code_generator().compile(schedule_, Variant::checked).release();
  }
  return *checked_;
}

std::string Executable::describe() const {
  std::string text;
  const auto add_kernel = [&](size_t index, const char* note) {
    text += fmt::format("kernel {}{}:\n{}", index, note, to_string(schedule_.kernels[index], sites_));
  };
  for (const Task& task : schedule_.tasks) {
    if (const auto* product = std::get_if<Statement>(&task)) {
      text += fmt::format("matmul: buffer{} = buffer{} @ buffer{}, in NumPy's loop\n", product->result.buffer,
                          product->operands[0].access.buffer, product->operands[1].access.buffer);
    } else if (const auto* launch = std::get_if<task::Launch>(&task)) {
      add_kernel(launch->kernel, "");
    } else if (const auto* pair = std::get_if<task::LaunchPair>(&task)) {
      add_kernel(pair->first, "");
      add_kernel(pair->first + 1, ", a chunk behind");
    }
  }
  if (has_control_code_) text += "control code: the graph's scalars, checks and jumps\n";
  return text;
}

}  // namespace jitscope
