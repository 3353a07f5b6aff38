#pragma once

#include <optional>
#include <vector>

#include "engine/python/api/callee.h"
#include "engine/python/dispatch/entry.h"
#include "engine/python/dispatch/loop_finder.h"
#include "engine/python/dispatch/unfused_side.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {

/// Serves the calls of one function: it times each, and runs the side that the policy picks.
///
/// The interpreter lock protects it. Other threads may enter whenever a call runs or compiles.
class Dispatcher final : public Callee {
 public:
  /// Runs the function under CPython.
  using Eager = PyObject* (*)(PyObject* callable, PyObject* const* arguments, size_t nargsf,
                              PyObject* keyword_names);

  /// `own` is what its decorator set; nothing if a recording adopted it.
  Dispatcher(py::handle function, const FunctionInfo& info, std::optional<std::vector<Assignment>> own)
      : unit_(py::getattr(function, "__code__", py::none()), info, std::move(own)) {}

  /// Returns a new reference, or null with a Python error set.
  PyObject* call(Eager eager, PyObject* callable, PyObject* const* arguments, size_t nargsf,
                 PyObject* keyword_names);

  Unit& unit() { return unit_; }
  [[nodiscard]] const JittedLoops* loops() const { return loops_.get(); }

  [[nodiscard]] FunctionId id() const override { return unit_.id(); }
  [[nodiscard]] const FunctionInfo& info() const override { return unit_.info(); }
  [[nodiscard]] Timing timing() const override;
  bool refuses_inlining(const VectorCall& caller) override;
  [[nodiscard]] bool keeps_rules_of(const VectorCall& caller) const override;

 private:
  PyObject* serve(Eager eager, VectorCall& vector_call, size_t nargsf);
  /// These give null, with no error set, if CPython must run the call.
  PyObject* try_compiled(VectorCall& vector_call, CallState& state, const CallStack& stack);
  PyObject* try_graph(VectorCall& vector_call, CallState& state);
  PyObject* run_graph(Entry& entry, Slots& slots, CallState& state);

  py::object resume_entry(Entry& entry, CapturedGraph::Outcome outcome, CallState& state);
  /// Those of a jitted function, and of the functions that the entry, which may be null, inlines.
  void watch_loops(const Entry* entry, const Slots& slots);

  Unit unit_;
  UnfusedSide unfused_{unit_};
  /// Null unless it is jitted, and has or inlines a loop.
  std::unique_ptr<JittedLoops> loops_;
  bool has_watched_its_own_ = false;
  /// Once so, it stays so: a loop that has inlined it must not be captured again and again.
  mutable bool is_brief_ = false;
};

/// The dispatcher of a jitted function, or of one that a recording adopted; otherwise null.
Dispatcher* dispatcher_of(PyObject* callable);

}  // namespace jitscope::python
