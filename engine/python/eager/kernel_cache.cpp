#include "engine/python/eager/kernel_cache.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/devices/registry.h"
#include "engine/python/execution/compile_wait.h"
#include "engine/runtime/compile_queue.h"

namespace jitscope::python {
namespace {

/// Our kernels for these pay only when fused: a position takes two passes, and NumPy's tanh uses tables.
bool is_faster_in_numpy(const Op& op, const Graph& graph) {
  const bool gives_halves = !graph.outputs.empty() && graph.values[graph.outputs[0]].dtype == DType::float16;
  return op.name == "argmax" || op.name == "argmin" || (op.name == "tanh" && !gives_halves);
}

/// Fills in what its graph says of it.
void survey_graph(OpKernel& kernel) {
  const Graph& graph = *kernel.captured.graph;
  for (const Node& node : graph.blocks[0].nodes) {
    if (node.as<op::MatMul>() != nullptr) kernel.backend = OpBackend::vendor;
    const auto* map = node.as<op::Map>();
    if (map == nullptr) continue;
    // A graph borrows that loop to keep its fusion. Alone, NumPy runs it better.
    if (map->primitive == Primitive::library && map->function.math_name.empty()) {
      kernel.refusal = "only NumPy has a loop for these dtypes";
    }
    if (map->primitive == Primitive::library && map->function.must_use_loop) {
      kernel.refusal = kernel.refusal != nullptr ? kernel.refusal : "only NumPy's loop gives NumPy's bits";
    }
    const Value& source = graph.values[node.operands[0]];
    const bool is_input_array = source.layout.rank() > 0 && std::ranges::count(graph.inputs, source.root) > 0;
    if (map->primitive == Primitive::cast && is_input_array) ++kernel.casts;
  }
}

std::shared_ptr<OpKernel> build_kernel(const Op& op, Slots& slots) {
  const Device device = slots.call().device;
  SingleOpCapture found = capture_single_op(
      slots, [&](Tracer& tracer, const Arguments& arguments) { return op.trace(tracer, arguments); });
  auto kernel = std::make_shared<OpKernel>(OpKernel{std::move(found.guards), std::move(found.captured)});
  if (kernel->captured.graph) {
    survey_graph(*kernel);
    if (device.is_cpu() && is_faster_in_numpy(op, *kernel->captured.graph)) {
      kernel->refusal = "NumPy is faster at this op alone";
    }
    if (!device.is_cpu() && driver_of(device).style().fusion == DeviceStyle::Fusion::none) {
      kernel->backend = OpBackend::vendor;
    }
  } else {
    kernel->refusal = lasting_reason(found.refusal);
  }
  if (kernel->refusal != nullptr) return kernel;
  const CompileResult result = compile_now(kernel->captured.graph, {device, !device.is_cpu()});
  kernel->executable = result.executable;
  if (!result.executable) kernel->refusal = lasting_reason(result.error);
  return kernel;
}

}  // namespace

KernelCache& KernelCache::shared() {
  // Never destroyed: its guards hold Python objects, and the interpreter is gone by then.
  static KernelCache& cache = *new KernelCache;
  return cache;
}

std::shared_ptr<OpKernel> KernelCache::kernel_for(const Op& op, uint64_t key, Slots& slots,
                                                  OpCounts& counts) {
  if (const auto found = shelves_.find(key); found != shelves_.end()) {
    const Shelf shelf = found->second;
    for (const std::shared_ptr<OpKernel>& kernel : *shelf) {
      if (kernel->op != &op || first_failure(kernel->guards.checks, slots)) continue;
      kernel->last_used = ++uses_;
      ++counts.hits;
      return kernel;
    }
    if (shelf->size() >= most_for_one_key) return nullptr;
  }
  const int64_t start_ns = now_ns();
  std::shared_ptr<OpKernel> kernel = build_kernel(op, slots);
  kernel->op = &op;
  add(key, kernel);
  ++counts.misses;
  counts.compile_ns += now_ns() - start_ns;
  // Other threads ran during the compile, so what the guards read may be stale.
  return first_failure(kernel->guards.checks, slots) ? nullptr : kernel;
}

void KernelCache::add(uint64_t key, std::shared_ptr<OpKernel> kernel) {
  if (size_ >= most_kernels) evict_least_recent();
  kernel->last_used = ++uses_;
  Shelf& shelf = shelves_[key];
  auto grown = shelf ? *shelf : Shelf::element_type();
  grown.push_back(std::move(kernel));
  shelf = std::make_shared<Shelf::element_type>(std::move(grown));
  ++size_;
}

void KernelCache::evict_least_recent() {
  std::pair<uint64_t, const OpKernel*> victim{};
  for (const auto& [key, shelf] : shelves_) {
    for (const std::shared_ptr<OpKernel>& kernel : *shelf) {
      if (victim.second == nullptr || kernel->last_used < victim.second->last_used) {
        victim = {key, kernel.get()};
      }
    }
  }
  forget(victim.first, victim.second);
}

void KernelCache::forget(uint64_t key, const OpKernel* kernel) {
  const auto found = shelves_.find(key);
  if (found == shelves_.end()) return;
  // It is freed last, because that may run any code.
  const Shelf before = found->second;
  auto left = *before;
  size_ -= std::erase_if(left, [&](const std::shared_ptr<OpKernel>& each) { return each.get() == kernel; });
  if (left.empty()) {
    shelves_.erase(found);
  } else {
    found->second = std::make_shared<Shelf::element_type>(std::move(left));
  }
}

}  // namespace jitscope::python
