#include "engine/python/eager/executor.h"

#include <algorithm>
#include <span>

#include "engine/core/clock.h"
#include "engine/core/hardware.h"
#include "engine/core/hash.h"
#include "engine/ops/mixed_precision.h"
#include "engine/python/api/imports.h"
#include "engine/python/api/residents.h"
#include "engine/python/api/sparse_objects.h"
#include "engine/python/eager/host_ops.h"
#include "engine/python/eager/kernel_cache.h"
#include "engine/python/eager/payloads.h"
#include "engine/python/execution/call_stack.h"
#include "engine/python/guards/layout_class.h"
#include "engine/reasons/why.h"
#include "engine/records/event_log.h"
#include "engine/runtime/device/meter.h"

namespace jitscope::python {
namespace {

/// What the operands say before any guard is tried.
struct Survey {
  /// Each length of a list is another kernel.
  static constexpr Py_ssize_t longest_list = 8;

  Hash key;
  /// Some operand has more than one item.
  bool has_work = false;
  bool has_scipy = false;
  std::optional<Why> obstacle;

  Survey(const Op& op, const VectorCall& call) {
    key.add(reinterpret_cast<uintptr_t>(&op)).add(call.device.code()).add(static_cast<int>(call.math));
    for (PyObject* argument : std::span(call.arguments, call.size())) add(argument, 0);
    for (size_t position = 0; position < call.keywords(); ++position) {
      key.add(PyObject_Hash(PyTuple_GET_ITEM(call.keyword_names, position)));
    }
  }

  void add(PyObject* object, int depth) {
    if (PyArray_CheckExact(object)) {
      const LayoutClass found(as_array(object));
      key.add(found.code());
      has_work = has_work || PyArray_SIZE(as_array(object)) > 1;
      if (!found) obstacle = Why::op_layout;
    } else if (is_list_or_tuple(object) && depth < 2) {
      key.add(Py_SIZE(object));
      if (Py_SIZE(object) > longest_list) obstacle = Why::op_long_list;
      for (Py_ssize_t position = 0; position < std::min(Py_SIZE(object), longest_list); ++position) {
        add(PySequence_Fast_GET_ITEM(object, position), depth + 1);
      }
    } else if (PyArray_DescrCheck(object)) {
      key.add(reinterpret_cast<PyArray_Descr*>(object)->type_num);
    } else {
      const bool is_own_key = PyType_Check(object) || PyBool_Check(object);
      key.add(
          reinterpret_cast<uintptr_t>(is_own_key ? object : reinterpret_cast<PyObject*>(Py_TYPE(object))));
      has_work = has_work || sparse_format_of(object);
      has_scipy = has_scipy || is_from_scipy(object);
    }
  }
};

/// Null if NumPy must do it after all, and then nothing has happened.
py::object launch(const OpKernel& kernel, Slots& slots, OpAccount& account) {
  account.fallback = kernel.refusal;
  if (kernel.refusal != nullptr) return {};
  const auto asked = static_cast<int>(global_settings().threads);
  CapturedGraph::Outcome outcome = kernel.run(slots, asked == 0 ? usable_cores() : asked);
  if (outcome.exit != &kernel.captured.exits.back()) {
    account.fallback =
        lasting_reason(outcome.declined ? Reason(*outcome.declined) : outcome.exit->side_exit.place.reason);
    return {};
  }
  account.backend = outcome.host_steps.empty() ? kernel.backend : OpBackend::numpy;
  if (!outcome.host_steps.empty()) account.fallback = lasting_reason(outcome.host_steps[0].reason);
  account.counts.casts += kernel.casts;
  return std::move(outcome.result);
}

/// No device has both a kernel of ours and a library call for one op, so `native` and `vendor` pick alike.
py::object run_on_payloads(const Op& op, VectorCall call, BackendPolicy policy, OpAccount& account) {
  if (residents_alive > 0) call.device = first_home_in(call);
  if (op.traits.role == ops::Role::structural) return run_on_host(op, call);
  call.math = CallStack::of_this_thread().scope.math_under(global_settings());
  const Survey survey(op, call);
  // To write one item on the host, all that share its memory would have to go there and back.
  const bool writes_on_device =
      !call.device.is_cpu() && (op.form == Op::Form::store_item || op.form == Op::Form::operate_in_place);
  if (!survey.has_work && !writes_on_device) return run_on_host(op, call);
  const auto fall_back = [&] {
    if (!call.device.is_cpu()) ++DeviceMeter::of_this_thread().counts.host_fallbacks;
    return run_on_host(op, call);
  };
  account.backend = survey.has_scipy ? OpBackend::scipy : OpBackend::numpy;
  if (policy == BackendPolicy::numpy) return fall_back();
  if (survey.obstacle) {
    account.fallback = lasting_reason(*survey.obstacle);
    return fall_back();
  }
  KernelCache& cache = KernelCache::shared();
  const int64_t misses_before = account.counts.misses;
  std::shared_ptr<OpKernel> kernel;
  {
    Slots slots(call);
    kernel = cache.kernel_for(op, survey.key.value(), slots, account.counts);
    if (!kernel) account.fallback = lasting_reason(Why::op_constants_change);
    if (py::object result = kernel ? launch(*kernel, slots, account) : py::object()) return result;
  }
  try {
    return fall_back();
  } catch (const py::error_already_set&) {
    // Its guards may let through operands that are fine.
    if (kernel && kernel->refusal != nullptr && account.counts.misses > misses_before) {
      cache.forget(survey.key.value(), kernel.get());
    }
    throw;
  }
}

/// For ops::MixedOp.
struct OnObjects {
  using Operand = py::object;

  struct Arguments {
    std::vector<py::object> positional;
    std::vector<std::pair<std::string, py::object>> keywords;
  };

  BackendPolicy policy;
  OpCounts& counts;

  static std::optional<DType> dtype_of(const py::object& object) {
    const bool has_axes = PyArray_CheckExact(object.ptr()) && PyArray_NDIM(as_array(object)) > 0;
    return has_axes ? dtype_from_number(PyArray_TYPE(as_array(object))) : std::nullopt;
  }
  static std::optional<std::vector<py::object>> items_of(const py::object& object) {
    if (!is_list_or_tuple(object.ptr())) return std::nullopt;
    std::vector<py::object> items;
    for (const py::handle item : object) items.push_back(py::reinterpret_borrow<py::object>(item));
    return items;
  }
  static py::object tuple_of(const std::vector<py::object>& items) {
    py::tuple made(items.size());
    for (size_t position = 0; position < items.size(); ++position) made[position] = items[position];
    return made;
  }
  static bool is_none(const py::object& object) { return object.is_none(); }
  static bool is_dtype(const py::object& object) { return is_dtype_like(object.ptr()); }
  static bool is_same(const py::object& left, const py::object& right) { return left.is(right); }

  [[nodiscard]] py::object cast(const py::object& array, DType dtype) const {
    static const Op* astype = nullptr;
    if (astype == nullptr) astype = &Op::of_method("astype");
    const py::object descriptor = descriptor_of(dtype);
    const std::array arguments{array.ptr(), descriptor.ptr()};
    OpAccount own;
    py::object result =
        run_on_payloads(*astype, {Py_None, arguments.data(), arguments.size(), nullptr}, policy, own);
    counts.compile_ns += own.counts.compile_ns;
    ++counts.casts;
    return result;
  }
};

py::object run_mixed(const Op& op, const VectorCall& call, Precision precision, BackendPolicy policy,
                     OpAccount& account) {
  OnObjects::Arguments given;
  for (size_t position = 0; position < call.size(); ++position) {
    auto argument = py::reinterpret_borrow<py::object>(call.arguments[position]);
    if (sparse_format_of(argument.ptr())) precision = Precision::keep;
    if (position < call.positional) {
      given.positional.push_back(std::move(argument));
    } else {
      given.keywords.emplace_back(to_utf8(PyTuple_GET_ITEM(call.keyword_names, position - call.positional)),
                                  std::move(argument));
    }
  }
  OnObjects way{policy, account.counts};
  const auto run = [&](const OnObjects::Arguments& cast) {
    std::vector<PyObject*> flat;
    flat.reserve(call.size());
    for (const py::object& argument : cast.positional) flat.push_back(argument.ptr());
    for (const auto& [name, argument] : cast.keywords) flat.push_back(argument.ptr());
    return run_on_payloads(op, {call.callable, flat.data(), call.positional, call.keyword_names}, policy,
                           account);
  };
  return ops::MixedOp(way, op.traits, precision)(std::move(given), op.form == Op::Form::operate_in_place,
                                                 run);
}

py::object run_in_scope(const Op& op, const VectorCall& call, OpScope& scope, OpAccount& account) {
  const Settings& settings = global_settings();
  const BackendPolicy policy = scope.backend_policy.value_or(settings.backend_policy);
  const Precision precision = scope.precision_under(settings);
  if (precision == Precision::keep) return run_on_payloads(op, call, policy, account);
  // What NumPy does inside the op is not cast again.
  const ScopeChange unmixed(scope, scope.in_full_precision());
  return run_mixed(op, call, precision, policy, account);
}

/// While recording, an op waits for its device, so that its time is that of its work.
class OpMeter {
 public:
  explicit OpMeter(OpCounts& counts) : counts_(counts) { meter_.care = DeviceMeter::Care::times; }
  OpMeter(const OpMeter&) = delete;
  OpMeter& operator=(const OpMeter&) = delete;
  ~OpMeter() {
    counts_.transfers = meter_.counts.transfers - before_.counts.transfers;
    meter_.care = before_.care;
  }

 private:
  OpCounts& counts_;
  DeviceMeter& meter_ = DeviceMeter::of_this_thread();
  DeviceMeter before_ = meter_;
};

bool has_numeric_inputs(const Op& op) {
  return op.traits.is_ufunc ||
         (op.traits.mixes_precision() && !op.traits.joins && op.traits.inputs != ops::Traits::every_argument);
}

/// Says which operand is at fault, where NumPy does not.
[[noreturn]] void raise_explained(const Op& op, const VectorCall& call, py::error_already_set& error) {
  py::tuple operands(call.size());
  for (size_t position = 0; position < call.size(); ++position) {
    operands[position] = py::handle(call.arguments[position]);
  }
  const py::object explained =
      import_module("jitscope._op_errors")
          .attr("explained")(error.value(), op.name, operands, std::min(op.traits.inputs, call.positional),
                             op.form == Op::Form::operate_in_place, op.traits.is_ufunc);
  if (explained.is(error.value())) throw;
  PyErr_SetObject(py::type::handle_of(explained).ptr(), explained.ptr());
  throw py::error_already_set();
}

}  // namespace

py::object execute(const Op& op, const VectorCall& call) {
  const bool is_recorded = EventLog::shared().recording() != 0;
  const int64_t start_ns = is_recorded ? now_ns() : 0;
  CallStack& stack = CallStack::of_this_thread();
  const Payloads payloads(call);
  VectorCall inner = payloads.call();
  py::object implementation;
  if (!payloads.has_found_tensor() && is_array_function(call.callable)) {
    // The tensor is in some other container, so NumPy would only ask it again.
    implementation = py::getattr(call.callable, "_implementation");
    inner.callable = implementation.ptr();
  }
  OpAccount account;
  std::optional<OpMeter> meter;
  if (is_recorded && residents_alive > 0) meter.emplace(account.counts);
  py::object result;
  try {
    result = run_in_scope(op, inner, stack.scope, account);
  } catch (py::error_already_set& error) {
    if (has_numeric_inputs(op) && error.matches(PyExc_TypeError)) {
      raise_explained(op, inner, error);
    }
    throw;
  }
  result = payloads.wrapped(std::move(result), op.form == Op::Form::operate_in_place);
  meter.reset();
  if (account.counts.compile_ns > 0) stack.add_overhead(account.counts.compile_ns);
  if (is_recorded) {
    const int64_t end_ns = now_ns();
    account.counts.calls = 1;
    account.counts.total_ns = end_ns - start_ns;
    OpLedger::shared().add(stack.function(), op, account, end_ns);
  }
  return result;
}

}  // namespace jitscope::python
