#include "engine/python/capture/flow/single_op.h"

#include "engine/python/capture/flow/closing.h"
#include "engine/python/capture/flow/exits.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/execution/float_errors.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using TraceOp = std::function<Var(Tracer&, const Arguments&)>;

CapturedGraph trace_single_op(Tracer& tracer, const TraceOp& trace) {
  require_support();
  const QuietErrorState quiet("raise");
  Builder& builder = tracer.builder;
  const auto exit_with = [&](Var result, const Reason& failure) {
    return add_exit(tracer, ExitPlan::Kind::returns, snapshot_result(tracer, result), failure);
  };
  builder.exit_for_check = [&](const Reason& failure) {
    if (builder.has_stored()) throw Unsupported(Why::op_checks_after_store);
    return exit_with(tracer.constant(py::none()), failure);
  };
  const Arguments arguments = arguments_of_call(tracer);
  for (size_t position = 0; position < arguments.positional.size(); ++position) {
    tracer.name_if_unnamed(arguments.positional[position], "argument " + std::to_string(position));
  }
  for (const auto& [name, value] : arguments.keywords) tracer.name_if_unnamed(value, name);
  Var result = trace(tracer, arguments);
  if (tracer.as<var::Entering>(result) != nullptr) throw Unsupported(Why::op_in_python);
  builder.end_block(Leave{exit_with(result, {})});
  return close_graph(tracer);
}

SingleOpCapture attempt(Slots& slots, const TraceOp& trace, Tracer::SingleOp way) {
  const Widener takes_numbers = [](const Symbol& symbol) { return symbol.is_number(); };
  CodeCache codes;
  RetraceHints hints;
  Tracer tracer(slots, takes_numbers, codes, hints, {.single_op = way});
  SingleOpCapture result;
  try {
    result.captured = trace_single_op(tracer, trace);
  } catch (const Retrace&) {
    result.refusal = Why::op_operands_overlap;
  } catch (const NeedsConstant&) {
    result.refusal = Why::op_fits_one_size;
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    result.refusal = Why::op_refused;
  } catch (const std::exception& error) {
    result.refusal = reason_of(error);
  }
  result.guards = tracer.take_guards();
  return result;
}

}  // namespace

SingleOpCapture capture_single_op(Slots& slots, const TraceOp& trace) {
  SingleOpCapture apart = attempt(slots, trace, {});
  return apart.captured.graph ? std::move(apart) : attempt(slots, trace, {.merges_extents = true});
}

}  // namespace jitscope::python
