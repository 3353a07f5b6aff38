#include "engine/runtime/executable.h"

#include <fmt/format.h>

#include <memory>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/devices/registry.h"
#include "engine/graph/passes.h"
#include "engine/graph/routine.h"
#include "engine/kernel/task_work.h"
#include "engine/runtime/compile_activity.h"
#include "engine/runtime/compile_gate.h"
#include "engine/runtime/device/device_plan.h"

namespace jitscope {
namespace {

ScheduleOptions::Fusion fusion_for(Target target) {
  return target.is_op_by_op ? ScheduleOptions::Fusion::within_ops : ScheduleOptions::Fusion::all;
}

}  // namespace

std::string_view name_of(const Statement& statement) {
  if (statement.kind == Statement::Kind::sparse) return "sparse";
  if (statement.kind == Statement::Kind::clear) return "zeros";
  if (statement.kind == Statement::Kind::matmul) return "matmul";
  if (statement.kind == Statement::Kind::reduce) return name_of(statement.reduction);
  return statement.function.math_name.empty() ? name_of(statement.primitive) : statement.function.math_name;
}

Executable::Executable(Graph graph, Target target, const Checkpoint& checkpoint)
    : sites_(graph.sites), target_(target) {
  graph = optimise(std::move(graph));
  if (target.device.is_cpu()) {
    compile_for_cpu(graph, checkpoint);
    return;
  }
  try {
    compile_for_device(graph);
  } catch (const Unsupported& refusal) {
    if (target.is_op_by_op) throw;
    device_refusal_ = refusal.reason;
    compile_for_cpu(graph, checkpoint);
  }
}

void Executable::compile_for_device(const Graph& graph) {
  const DeviceCompile inside;
  const DeviceStyle style = driver_of(target_.device).style();
  const auto options = ScheduleOptions::for_device(std::min(style.fusion, fusion_for(target_)));
  schedule_ = schedule_for_device(graph, style.refusal, options);
  has_control_code_ = schedule_.needs_control_code();
  const int64_t start_ns = now_ns();
  const auto turn = DeviceCompile::take_turn();
  setup_ns_ = now_ns() - start_ns;
  device_plan_ = std::make_unique<DevicePlan>(schedule_, target_);
}

void Executable::compile_for_cpu(const Graph& graph, const Checkpoint& checkpoint) {
  schedule_ = jitscope::schedule(graph, {.fusion = fusion_for(target_)});
  checkpoint();
  arena_ = plan_arena(schedule_);
  for (const auto& [buffer, offset] : arena_.offsets) schedule_.buffers[buffer].arena_offset = offset;
  has_control_code_ = schedule_.needs_control_code();
  for (const Schedule::Block& block : schedule_.blocks) {
    for (const Schedule::Step& step : block.steps) {
      const auto* range = std::get_if<TaskRange>(&step);
      if (range == nullptr || !range->is_invariant) continue;
      for (uint32_t task = range->first; task < range->end; ++task) invariant_tasks_.insert(task);
    }
  }
  if (schedule_.kernels.empty() && !has_control_code_) return;
  const int64_t start_ns = now_ns();
  const CpuCompile inside;
  setup_ns_ = now_ns() - start_ns;
  for (const Task& task : schedule_.tasks) {
    const auto [first, count] = kernels_of(task);
    const std::span kernels = std::span(schedule_.kernels).subspan(first, count);
    tuners_.push_back(KernelTuner::may_be_long(kernels)
                          ? std::make_unique<KernelTuner>(kernels, sites_, tuning_news_)
                          : nullptr);
  }
  checked_ = std::vector<std::atomic<Program*>>(schedule_.kernels.size());
  const bool improves_later = target_.may_improve_later && SecondCompile::suits(schedule_);
  fast_ = inside.backend().compile(schedule_, improves_later ? Effort::least : Effort::full, [&] {
    CpuCompile::let_a_fork_pass();
    checkpoint();
  });
  if (improves_later) second_compile_.expect(now_ns() - start_ns - setup_ns_);
  for (size_t task = 0; task < tuners_.size(); ++task) {
    if (tuners_[task]) {
      tuners_[task]->start(*fast_, kernels_of(schedule_.tasks[task]).first, inside.backend());
    }
  }
}

void Executable::note_run(int64_t duration_ns) const {
  if (second_compile_.note_run(duration_ns)) {
    second_compile_.start({shared_from_this(), &schedule_}, tuning_news_);
  }
}

Executable::~Executable() {
  for (const std::atomic<Program*>& program : checked_) delete program.load();
}

size_t Executable::code_bytes() const {
  if (device_plan_) return device_plan_->code_bytes();
  return fast_ ? fast_->code_bytes() : 0;
}

const Program& Executable::checked_program(size_t kernel) const {
  if (checked_[kernel] == nullptr) {
    const CompileActivity::Running running;
    const CpuCompile inside;
    Program* program =
        inside.backend().compile_kernels({&schedule_.kernels[kernel], 1}, Variant::checked).release();
    // Another run may have been quicker.
    if (Program* none = nullptr; !checked_[kernel].compare_exchange_strong(none, program)) delete program;
  }
  return *checked_[kernel];
}

std::string Executable::describe(const Task& task) const {
  const std::string text = describe_work(task);
  const auto number = static_cast<uint32_t>(&task - schedule_.tasks.data());
  const bool is_kept = !text.empty() && invariant_tasks_.contains(number);
  return is_kept ? "only when the loop is entered, since it changes no operand of\n" + text : text;
}

std::string Executable::describe_work(const Task& task) const {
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
    if (product->kind == Statement::Kind::clear) {
      return fmt::format("zeros: buffer{}, whose pages stay untouched\n", product->result.buffer);
    }
    std::string place = device_plan_ ? "in the library of " + target_.device.name() : "in NumPy's loop";
    if (!product->refusal.empty()) place = "on the host: " + product->refusal.text();
    if (product->kind != Statement::Kind::matmul) {
      return fmt::format("{}: buffer{}, {}\n", name_of(*product), product->result.buffer, place);
    }
    return fmt::format("matmul: buffer{} = buffer{} @ buffer{}, {}\n", product->result.buffer,
                       product->operands[0].access.buffer, product->operands[1].access.buffer, place);
  }
  if (const auto* call = std::get_if<HostCall>(&task)) return fmt::format("call: {}\n", call->routine->name);
  if (const auto* launch = std::get_if<task::Launch>(&task)) return kernel(launch->kernel, "");
  const auto* pair = std::get_if<task::LaunchPair>(&task);
  return pair == nullptr ? "" : kernel(pair->first, "") + kernel(pair->first + 1, ", a chunk behind");
}

std::string Executable::describe() const {
  std::string text;
  for (const Task& task : schedule_.tasks) text += describe(task);
  return text + describe_control();
}

std::string Executable::describe_control() const {
  if (!has_control_code_) return "";
  return "control code: the graph's scalars, checks and jumps\n" + (fast_ ? cpu_program()->loop_notes() : "");
}

}  // namespace jitscope
