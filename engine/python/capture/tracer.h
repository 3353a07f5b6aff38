#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/core/errors.h"
#include "engine/graph/builder.h"
#include "engine/python/capture/dropped_locals.h"
#include "engine/python/capture/eager_guess.h"
#include "engine/python/capture/outside_objects.h"
#include "engine/python/capture/path.h"
#include "engine/python/capture/retrace_hints.h"
#include "engine/python/capture/undo_log.h"
#include "engine/python/capture/unroll_budget.h"
#include "engine/python/execution/captured.h"

namespace jitscope::python {

/// The state of one capture: the graph so far, and a guard for every fact about the call that was used.
class Tracer {
 public:
  /// Longer lists and dicts are data, and guarding each item would cost more than it saves.
  static constexpr Py_ssize_t most_container_items = 256;

  /// Of a capture with no frames, whose kernel takes arrays of any size.
  struct SingleOp {
    /// Extents that are equal now must stay so. Otherwise the run checks those that have to be.
    bool merges_extents = false;
  };

  struct Options {
    std::optional<SingleOp> single_op;
    /// As for `capture`.
    bool ignores_modes = false;
  };

  Tracer(Slots& slots, const Widener& widens, CodeCache& code_cache, RetraceHints& hints_so_far, Options how);

  const Options options;
  CodeCache& codes;
  RetraceHints& hints;

  Builder builder;
  /// The path being traced. A failure of the whole capture leaves it as it was.
  Path path;
  UndoLog undo;
  OutsideObjects outside;
  DroppedLocals dropped_locals;
  UnrollBudget unrolling;
  TripCounts trips;
  /// The recorded functions that a taken loop inlines, whose calls it must count: those that the group in
  /// progress has called, and those of each block.
  std::vector<FunctionId> counted_in_group;
  std::map<BlockId, std::vector<FunctionId>> counted_calls;

  Var make(Variable::State state) { return &variables_.emplace_back(Variable{std::move(state), {}}); }
  /// For an object that capture computed or found in the code. Tuples and lists become sequences.
  Var constant(py::handle value);
  Var array(ValueId id) { return make(var::Array{id, false}); }
  /// As a ufunc returns it: a scalar if its rank is 0.
  Var array_or_scalar(ValueId id) { return make(var::Array{id, builder.rank(id) == 0}); }
  Var tuple(Vars items) { return make(var::Sequence{std::move(items), false}); }
  Var list(Vars items) { return make(var::Sequence{std::move(items), true}); }
  /// The callable or an argument.
  Var passed(Slot slot) { return &variables_.emplace_back(Variable{var::Unread{}, slot}); }

  /// Null if the variable is of another kind. Guards whatever that answer depends on.
  template <class Kind>
  Kind* as(Var variable) {
    look_at(variable);
    return std::get_if<Kind>(&variable->state);
  }
  bool is_none(Var variable);
  /// Turns a Number into the Constant that it is in this call; leaves other variables alone.
  void pin(Var variable);
  /// The graph input that holds a Number as `dtype`. Throws Unsupported if it does not fit.
  ValueId input_for(Var number, DType dtype);
  /// Has the guards call a pure builtin. Null unless the operands are one or two Python numbers, one of them
  /// a Number.
  Var compute(py::handle function, const Vars& operands);
  /// The Python object, if the variable is a constant or a container of constants; otherwise null.
  py::object known_value(Var variable);
  /// Also takes a NumPy scalar argument at its present value. Throws Unsupported, naming `role`, if it
  /// cannot.
  py::object value_of(Var variable, const char* role);
  int64_t integer_of(Var variable, const char* role);

  /// Tests the guard on this call, and keeps it with that outcome.
  bool observe(Guard guard);
  /// The same, for a guard that is about no slot.
  bool observe(Guard guard, const std::string& subject);
  /// Null if the fetch finds nothing.
  Var fetch(Guard guard, const std::string& label);
  [[nodiscard]] py::handle object_of(Var variable) const { return slots_[variable->slot.value()]; }
  [[nodiscard]] const std::string& label_of(Slot slot) const { return guards_.labels[slot]; }
  [[nodiscard]] const std::string& label_of(Var variable) const { return label_of(variable->slot.value()); }
  void relabel(Slot slot, std::string label) { guards_.labels[slot] = std::move(label); }
  /// Guards only that it is of its present type, and leaves it unread.
  void guard_type(Var variable);
  /// Makes a slot that holds a cursor into an Iterator of this call's own.
  void read_cursor(Var variable);
  /// The length of a list or tuple that is an Object, as a Number.
  Var length_of(Var sequence);
  void name_if_unnamed(Var variable, const std::string& label);
  [[nodiscard]] const Slots& slots() const { return slots_; }
  Slots& slots() { return slots_; }
  /// A new input, and the size that it stands for.
  Size add_extent_input(ExtentInput input);

  /// An array or a NumPy scalar that the graph takes from that slot.
  void add_input(ValueId value, Slot slot) { inputs_.emplace(value, slot); }
  [[nodiscard]] const std::map<ValueId, Slot>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<ExtentInput>& extent_inputs() const { return extent_inputs_; }
  /// Whether any size has been taken from an input that could have been a constant.
  [[nodiscard]] bool has_input_sizes() const { return has_input_sizes_; }
  void note_input_size() { has_input_sizes_ = true; }
  /// Whether it has met a tensor that lives on a device other than the CPU.
  [[nodiscard]] bool has_resident() const { return has_resident_; }

  /// For each frame that a capture from the middle of a function starts in, outermost first.
  void note_resumed_frame(const Code& code, int instruction);
  [[nodiscard]] bool is_resumed() const { return slots_.call().frames != nullptr; }
  /// Null unless the outermost frame is that of a loop which has been taken over.
  [[nodiscard]] const TakenLoop* taken_loop() const {
    return is_resumed() ? slots_.call().frames->front().code->taken_loop() : nullptr;
  }
  /// A local that the taken loop does not assign, so that its number may well be a constant.
  void note_steady(Slot local) { steady_.insert(local); }
  /// Of an attribute or a global.
  void note_assigned(const py::object& name) {
    if (taken_loop() != nullptr) hints.assigned_names.insert(to_utf8(name));
  }
  /// Numbers change at every visit to a place inside a loop.
  [[nodiscard]] bool starts_in_loop() const { return starts_in_loop_; }

  /// Gives its number.
  uint32_t add_scope(Scope scope);
  /// Its ExitId is the number of those before it.
  void add_exit_plan(ExitPlan plan) { exits_.push_back(std::move(plan)); }
  void note_inlined(FunctionId callee) { inlined_.push_back(callee); }
  /// The jitted and recorded functions that were inlined.
  [[nodiscard]] const std::vector<FunctionId>& inlined() const { return inlined_; }
  [[nodiscard]] const Guards& guards() const { return guards_; }

  /// These end the capture. The graph has its scopes, exits and extent inputs.
  CapturedGraph take_graph_parts();
  Guards take_guards() { return std::move(guards_); }

  /// Starts an operation at the current line. `name` is what NumPy's warnings call it.
  void begin_op(std::string name);

 private:
  void look_at(Var variable);
  bool keep(Guard guard, const std::string& subject);
  Variable::State classify(Slot slot);
  /// Notes the symbol among the guards, and gives whether it is to be an input.
  bool ask(SymbolSource source, const std::string& name, bool is_marked);
  bool is_input(Slot slot);
  bool has_free_length(Slot slot);
  [[nodiscard]] Mark mark_of(Slot slot) const;
  std::optional<ValueId> read_overlapping_array(Slot slot, DType dtype, Layout layout);
  ArrayFacts widened_facts(Slot slot);
  Size extent_of(Slot slot, int axis);
  Variable::State read_array(Slot slot);
  Variable::State read_array_of_any_size(Slot slot);
  Var fetch_payload(Slot tensor, const std::string& label);
  Variable::State read_tensor(Slot slot);
  Variable::State read_complex(Slot slot);
  Variable::State read_container(Slot slot);

  Slots& slots_;
  const Widener& widens_;
  Guards guards_;
  std::map<ValueId, Slot> inputs_;
  std::vector<ExtentInput> extent_inputs_;
  std::vector<Scope> scopes_;
  std::vector<ExitPlan> exits_;
  std::vector<FunctionId> inlined_;
  /// Tells the symbols of a resumed capture from those elsewhere in the function.
  std::string place_;
  bool starts_in_loop_ = false;
  bool has_input_sizes_ = false;
  bool has_resident_ = false;
  /// What guards computed from Numbers.
  std::set<Slot> computed_;
  std::set<Slot> steady_;
  /// For what lies inside a marked argument.
  std::map<Slot, Mark> inherited_marks_;
  std::deque<Variable> variables_;
  std::map<std::tuple<Guard::Kind, Slot, Slot, Guard::Immediates, PyObject*>, std::pair<bool, Var>>
      already_tested_;
  /// The first variable through which each mutable object was reached.
  std::map<PyObject*, Var> reached_;
};

/// "numpy.sum", "math.sqrt" or "builtins.len" for the genuine object, however it was reached; otherwise
/// empty.
std::string library_name(py::handle object);

}  // namespace jitscope::python
