#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "engine/graph/graph.h"

namespace jitscope {

/// What the front end keeps for its routines during one run.
struct RoutineContext {};

/// The operands of one call, in the memory of a run.
struct RoutineCall {
  std::span<const Value> operands;
  char* const* memory = nullptr;
  RoutineContext* context = nullptr;
  /// How many it may use.
  int threads = 1;

  [[nodiscard]] char* data(size_t operand) const {
    return memory[operands[operand].root] + operands[operand].layout.offset.evaluate(memory);
  }
  /// Its first item.
  template <class Item>
  [[nodiscard]] Item& item(size_t operand) const {
    return *reinterpret_cast<Item*>(data(operand));
  }
  [[nodiscard]] size_t rank(size_t operand) const { return operands[operand].layout.rank(); }
  [[nodiscard]] int64_t extent(size_t operand, size_t axis) const {
    return operands[operand].layout.shape[axis].evaluate(memory);
  }
  [[nodiscard]] int64_t stride(size_t operand, size_t axis) const {
    return operands[operand].layout.strides[axis].evaluate(memory);
  }
  [[nodiscard]] int64_t count(size_t operand) const {
    int64_t items = 1;
    for (const Size& each : operands[operand].layout.shape) items *= each.evaluate(memory);
    return items;
  }
};

/// What an op::Call calls, on the host. Any thread may destroy it, so it holds no Python object.
class Routine {
 public:
  enum class Effect : uint8_t {
    none,
    /// It changes something outside the graph, as a draw changes its generator. That counts as a store.
    outside,
  };

  Routine(std::string its_name, Effect its_effect) : name(std::move(its_name)), effect(its_effect) {}
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;
  virtual ~Routine() = default;

  /// False declines the call, which must then have had no effect: Python does it instead.
  [[nodiscard]] virtual bool run(const RoutineCall& call) const = 0;
  /// A guess, which decides how soon a loop looks at the clock.
  [[nodiscard]] virtual double estimated_ns(const RoutineCall& call) const {
    constexpr double ns_per_item = 10;
    return call.operands.empty() ? 0
                                 : ns_per_item * static_cast<double>(call.count(call.operands.size() - 1));
  }

  /// Whether other threads may run in the middle of it, however small its operands are.
  [[nodiscard]] virtual bool yields() const { return false; }

  /// Whether it uses its context at all.
  [[nodiscard]] virtual bool needs_interpreter() const { return true; }

  /// For people.
  const std::string name;
  const Effect effect;
  /// Whether it may leave floating-point flags. Looking at them takes longer than a short routine does.
  bool computes = true;
  /// It reads or writes arrays that are not among its operands, and which may be the graph's inputs.
  bool reaches_inputs = false;
};

}  // namespace jitscope
