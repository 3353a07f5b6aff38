#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/python/bytecode/code.h"
#include "engine/python/capture/retrace_hints.h"
#include "engine/python/capture/variable.h"

namespace jitscope::python {

/// One entry into a loop of the program.
struct OpenLoop {
  Location location;
  int end = 0;
  LoopPlan plan = LoopPlan::native;
  /// Whether its iterator forced the plan, so that no hint can change it.
  bool is_plan_fixed = false;
  bool may_unroll = false;
  int64_t iterations = 0;
  /// It is a `for` over a known, small number of items.
  bool is_counted = false;
  size_t nodes_before = 0;
  /// Its position in the tracer's trip counts.
  size_t number = 0;
};

/// A Python frame, as capture follows it.
struct Frame {
  std::shared_ptr<Code> code;
  /// A function with its globals.
  Slot globals_owner = 0;
  uint32_t scope = 0;
  /// The start of the group that is running, or about to.
  int current = 0;
  int next = 0;
  Vars locals;
  Vars stack;
  /// The loops that it is inside, outermost first.
  std::vector<OpenLoop*> loops;

  [[nodiscard]] int line() const { return std::max((*code)[current].line, code->raw().co_firstlineno); }
};

/// It happens when the graph is left; reads until then see the new value.
struct AttributeStore {
  Var owner = nullptr;
  py::object name;
  Var value = nullptr;
  /// Set if it replaces an item of a list or dict instead: its place there. `name` is then the index or key.
  std::optional<size_t> position;
  /// It assigns a global of the function `owner` instead.
  bool is_global = false;
};

/// One way through the program, up to some instruction.
struct Path {
  /// Outermost first.
  std::vector<Frame> frames;
  std::vector<AttributeStore> stores;
  BlockId block = 0;
  bool has_branched = false;
  bool has_worked = false;
  /// As ThreadSafety judges it.
  bool has_worked_long = false;
  /// Objects that it was given, and that run code when they die.
  std::vector<Slot> mortals;
  /// Paths share variables, so one that waits keeps the contents of the mutable ones here.
  std::map<Var, Variable::State> contents;

  [[nodiscard]] Location location() const;
  /// By the `with np.errstate` blocks that it is inside.
  [[nodiscard]] FloatFlags ignored_errors() const;
  /// Calls `visit` on each local, stack item and stored value, in a fixed order. Some may be null.
  void for_each_root(const std::function<void(Var&)>& visit);
  /// Whether `is_sought` holds of the variable, or of anything inside it.
  [[nodiscard]] bool reaches(Var variable, const std::function<bool(Var)>& is_sought) const;
  void save_contents();
  void restore_contents() const;
  /// As it was when the contents were saved.
  [[nodiscard]] const Variable::State& state_of(Var variable) const;
};

}  // namespace jitscope::python
