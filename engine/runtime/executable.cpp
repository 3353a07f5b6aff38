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

std::string Executable::describe(const Task& task) const {
  const auto kernel = [&](size_t index, const char* note) {
    return fmt::format("kernel {}{}:\n{}", index, note, to_string(schedule_.kernels[index], sites_));
  };
  if (const auto* product = std::get_if<Statement>(&task)) {
    if (product->kind == Statement::Kind::sparse) {
      return fmt::format(
          "sparse: buffer{} += buffer{}{}\n", product->result.buffer, product->operands[0].access.buffer,
          product->sparse.multiplies ? fmt::format(" @ buffer{}", product->operands.back().access.buffer)
                                     : "");
    }
    return fmt::format("matmul: buffer{} = buffer{} @ buffer{}, in NumPy's loop\n", product->result.buffer,
                       product->operands[0].access.buffer, product->operands[1].access.buffer);
  }
  if (const auto* launch = std::get_if<task::Launch>(&task)) return kernel(launch->kernel, "");
  const auto* pair = std::get_if<task::LaunchPair>(&task);
  return pair == nullptr ? "" : kernel(pair->first, "") + kernel(pair->first + 1, ", a chunk behind");
}

std::string Executable::describe() const {
  std::string text;
  for (const Task& task : schedule_.tasks) text += describe(task);
  if (has_control_code_) text += "control code: the graph's scalars, checks and jumps\n";
  return text;
}

}  // namespace jitscope
