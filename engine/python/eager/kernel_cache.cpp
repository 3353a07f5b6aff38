#include "engine/python/eager/kernel_cache.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/devices/registry.h"
#include "engine/reasons/why.h"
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
      kernel.refusal = lasting_reason(Why::op_dtypes);
    }
    if (map->primitive == Primitive::library && map->function.must_use_loop) {
      if (kernel.refusal == nullptr) kernel.refusal = lasting_reason(Why::op_bits);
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
  auto kernel = std::make_shared<OpKernel>(
      std::move(found.guards), std::move(found.captured),
      device.is_cpu() ? CompiledGraph::Fusion::all : CompiledGraph::Fusion::within_ops);
  if (kernel->captured.graph) {
    survey_graph(*kernel);
    if (device.is_cpu() && is_faster_in_numpy(op, *kernel->captured.graph)) {
      kernel->refusal = lasting_reason(Why::op_faster_in_numpy);
    }
    if (!device.is_cpu() && driver_of(device).style().fusion == DeviceStyle::Fusion::none) {
      kernel->backend = OpBackend::vendor;
    }
  } else {
    kernel->refusal = lasting_reason(found.refusal);
  }
  if (kernel->refusal != nullptr) return kernel;
  if (const Reason failure = kernel->compile_now(); !failure.empty()) {
    kernel->refusal = lasting_reason(failure);
  }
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
    const std::shared_ptr<Shelf> shelf = found->second;
    if (auto kernel = shelf->find([&](const OpKernel& each) { return each.op == &op && each.fits(slots); })) {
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
  return kernel->fits(slots) ? kernel : nullptr;
}

void KernelCache::add(uint64_t key, std::shared_ptr<OpKernel> kernel) {
  if (size_ >= most_kernels) evict_least_recent();
  kernel->last_used = ++uses_;
  std::shared_ptr<Shelf>& shelf = shelves_[key];
  if (!shelf) shelf = std::make_shared<Shelf>();
  if (!shelf->add(std::move(kernel), most_for_one_key)) ++size_;
}

void KernelCache::evict_least_recent() {
  const auto oldest_use = [](const auto& keyed) { return keyed.second->items().back()->last_used; };
  const auto& [key, shelf] = *std::ranges::min_element(shelves_, {}, oldest_use);
  forget(key, shelf->items().back().get());
}

void KernelCache::forget(uint64_t key, const OpKernel* kernel) {
  const auto found = shelves_.find(key);
  if (found == shelves_.end()) return;
  const std::shared_ptr<OpKernel> freed_last = found->second->remove(kernel);
  if (freed_last) --size_;
  if (found->second->size() == 0) shelves_.erase(found);
}

}  // namespace jitscope::python
