#include "engine/devices/cuda/program.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <set>

#include "engine/core/errors.h"
#include "engine/devices/cuda/grid.h"

namespace jitscope::cuda {
namespace {

class GraphReplay final : public Replay {
 public:
  GraphReplay(const Gpu& gpu, Handle instance) : gpu_(gpu), instance_(instance) {}
  GraphReplay(const GraphReplay&) = delete;
  GraphReplay& operator=(const GraphReplay&) = delete;
  ~GraphReplay() override {
    const InContext context(gpu_);
    gpu_.api.destroy_instance(instance_);
  }

  void launch() override {
    const InContext context(gpu_);
    gpu_.api.check(gpu_.api.launch_graph(instance_, gpu_.stream), "launching a graph");
  }

 private:
  const Gpu& gpu_;
  Handle instance_;
};

}  // namespace

CudaProgram::CudaProgram(const Gpu& gpu, Compiler& compiler, Blas& blas, const Schedule& schedule,
                         bool any_size)
    : gpu_(gpu), blas_(blas), schedule_(schedule), functions_(schedule.kernels.size()) {
  std::vector<std::string> texts;
  texts.reserve(schedule.kernels.size());
  for (const Kernel& kernel : schedule.kernels) {
    texts.push_back(sources_.emplace_back(emit_kernel(kernel, schedule, any_size)).text);
  }
  compiled_ = compiler.compile(texts);
}

size_t CudaProgram::code_bytes() const {
  std::set<const Module*> counted;
  size_t bytes = 0;
  for (const CompiledKernel& kernel : compiled_) {
    if (counted.insert(kernel.module.get()).second) bytes += kernel.module->bytes();
  }
  return bytes;
}

void CudaProgram::queue_kernel(size_t kernel, const TaskMemory& memory, Handle stream) {
  const KernelSource& source = sources_[kernel];
  const int64_t teams = source.count_teams(memory.host);
  if (teams <= 0) return;
  const int64_t team_size = source.team_size != 0 ? source.team_size
                                                  : team_size_for(teams, source.most_lane_steps(memory.host),
                                                                  source.shared_bytes_per_team);
  const int64_t block_teams = teams_in_a_block(teams, team_size, source.shared_bytes_per_team);
  const int64_t blocks = (teams + block_teams - 1) / block_teams;
  if (blocks > INT_MAX) throw DeviceError("a kernel needs more blocks than CUDA can launch");

  std::vector<uint64_t> words(source.parameters.size() + 2);
  words[0] = teams;
  words[1] = std::countr_zero(static_cast<uint64_t>(team_size));
  std::ranges::transform(
      source.parameters, words.begin() + 2, [&](const KernelSource::Parameter& parameter) -> uint64_t {
        using Kind = KernelSource::Parameter::Kind;
        if (parameter.kind == Kind::size) return parameter.size.evaluate(memory.host);
        if (parameter.kind == Kind::address) {
          return memory.device[parameter.buffer].block + memory.device[parameter.buffer].origin;
        }
        const Scalar number =
            Scalar::from_memory(schedule_.dtypes[parameter.buffer], memory.host[parameter.buffer]);
        return parameter.word == 0 ? number.bits : number.high_bits;
      });
  std::vector<void*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](uint64_t& word) { return &word; });
  Handle& function = functions_[kernel];
  if (function == nullptr) function = compiled_[kernel].module->function(compiled_[kernel].number);
  gpu_.api.check_launch(
      gpu_.api.launch(function, blocks, 1, 1, block_teams * team_size, 1, 1,
                      block_teams * source.shared_bytes_per_team, stream, arguments.data(), nullptr),
      "launching a kernel");
}

void CudaProgram::queue(uint32_t task, const TaskMemory& memory, Handle stream) {
  if (const auto* kernel = std::get_if<task::Launch>(&schedule_.tasks[task])) {
    queue_kernel(kernel->kernel, memory, stream);
  } else {
    blas_.multiply(std::get<Statement>(schedule_.tasks[task]), memory, stream);
  }
}

void CudaProgram::launch(uint32_t task, const TaskMemory& memory) {
  const InContext context(gpu_);
  queue(task, memory, gpu_.stream);
}

std::unique_ptr<Replay> CudaProgram::record(std::span<const uint32_t> tasks, const TaskMemory& memory) {
  const Api& api = gpu_.api;
  const InContext context(gpu_);
  if (api.begin_capture(gpu_.capture_stream, thread_local_capture) != 0) return nullptr;
  bool is_whole = true;
  try {
    for (const uint32_t task : tasks) queue(task, memory, gpu_.capture_stream);
  } catch (const std::exception&) {
    // The capture must end all the same. A lasting fault comes up again when the tasks are launched.
    is_whole = false;
  }
  Handle graph = nullptr;
  Handle instance = nullptr;
  if (api.end_capture(gpu_.capture_stream, &graph) != 0 || graph == nullptr) return nullptr;
  is_whole = is_whole && api.instantiate(&instance, graph, 0) == 0;
  api.destroy_graph(graph);
  return is_whole ? std::make_unique<GraphReplay>(gpu_, instance) : nullptr;
}

}  // namespace jitscope::cuda
