#pragma once

#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/python_call.h"

namespace jitscope::python {

/// Routines run on the host, and know nothing of mixed precision.
bool may_have_call_nodes(const Tracer& tracer);
/// The same, for the routines that copy numbers and tuples into and out of lists and dicts.
bool may_touch_containers(const Tracer& tracer);
Slot slot_for_constant(Tracer& tracer, py::handle object);

/// Collects the operands from which a routine will make Python's objects.
class CallOperands {
 public:
  explicit CallOperands(Tracer& tracer) : tracer_(tracer) {}

  Values values;

  /// For a function that keeps nothing of it. Both throw Unsupported, with `refusal`, for what cannot be
  /// made.
  ObjectPlan lend(Var variable, const Reason& refusal);
  /// For a container that keeps it, so that nothing else may be left to refer to a new array or list.
  ObjectPlan give(Var variable, const Reason& refusal);
  ObjectPlan find(const var::Listed& place);
  Invocation invocation_of(Slot function, const Arguments& arguments, const Reason& refusal);

 private:
  ObjectPlan plan_of(Var variable, bool is_given, const Reason& refusal);
  ObjectPlan give_instance(Var variable, const Reason& refusal);
  ObjectPlan operand(ObjectPlan::Kind kind, ValueId value);
  /// False if the program will use it again.
  bool let_go_of(Var variable);

  Tracer& tracer_;
  size_t planned_ = 0;
  Vars given_;
};

std::optional<ResultType> as_result_type(const std::optional<ScalarType>& type);
/// Memory for a routine to write one result to.
ValueId room_for_result(Builder& builder, const ResultType& type, const Sizes& shape);
/// The variable for what it has written there.
Var result_in(Tracer& tracer, const ResultType& type, ValueId room);

}  // namespace jitscope::python
