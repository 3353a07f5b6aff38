#include "engine/python/routines/python_call.h"

#include <algorithm>
#include <array>

#include "engine/core/errors.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/execution/call_context.h"
#include "engine/python/routines/warning_trap.h"

namespace jitscope::python {
namespace {

/// Python will meet the function's own exception again. One that another thread has sent, as a bare class,
/// must be sent anew.
void drop_exception() {
  const py::error_already_set error;
  const std::array raised_bare{PyExc_AssertionError, PyExc_MemoryError, PyExc_NotImplementedError};
  const bool is_own = py::len(error.value().attr("args")) > 0 ||
                      std::ranges::any_of(raised_bare, [&](PyObject* type) { return error.matches(type); });
  if (!is_own) PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), error.type().ptr());
}

std::span<PyObject*> items_in(PyObject*& result, bool is_sequence) {
  if (is_sequence) return {PySequence_Fast_ITEMS(result), static_cast<size_t>(Py_SIZE(result))};
  return {&result, result == Py_None ? 0U : 1U};
}

class PythonCall final : public Routine {
 public:
  PythonCall(std::string its_name, Effect its_effect, Invocation invocation, ForeseenResults results)
      : Routine(std::move(its_name), its_effect),
        invocation_(std::move(invocation)),
        results_(std::move(results)) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    CallContext& context = CallContext::enter(call);
    py::object result = invocation_.make(call);
    if (!result) return false;
    if (!take(result.ptr(), call)) {
      expect(effect == Effect::none, "a draw gave another type or shape than was foreseen");
      return false;
    }
    if (std::ranges::any_of(results_.items, &ForeseenResults::Item::has_free_extents)) {
      context.held = results_.sequence ? std::move(result) : py::make_tuple(result);
    }
    return true;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    // A function of NumPy's may take any time, so the clock is read after every few.
    constexpr double ns_per_call = 10'000;
    constexpr double ns_per_item = 20;
    double total = invocation_.is_plain ? 0 : ns_per_call;
    for (size_t operand = 0; operand < call.operands.size(); ++operand) {
      total += ns_per_item * static_cast<double>(call.count(operand));
    }
    return total;
  }
  [[nodiscard]] bool yields() const override { return !invocation_.is_plain; }

 private:
  bool take(PyObject* result, const RoutineCall& call) const {
    if (results_.sequence &&
        reinterpret_cast<PyObject*>(Py_TYPE(result)) != CallContext::of(call).slots[*results_.sequence]) {
      return false;
    }
    const std::span<PyObject*> objects = items_in(result, results_.sequence.has_value());
    if (objects.size() != results_.items.size()) return false;
    for (size_t position = 0; position < objects.size(); ++position) {
      const auto& [type, has_free_extents, is_view] = results_.items[position];
      const size_t operand = call.operands.size() - objects.size() + position;
      if (!type.describes(objects[position])) return false;
      if (is_view && *is_view != (PyArray_BASE(as_array(objects[position])) != nullptr)) return false;
      for (size_t axis = 0; axis < type.order.size(); ++axis) {
        const npy_intp extent = PyArray_DIM(as_array(objects[position]), static_cast<int>(axis));
        if (has_free_extents) {
          reinterpret_cast<int64_t*>(call.data(operand))[axis] = extent;
        } else if (extent != call.extent(operand, axis)) {
          return false;
        }
      }
      if (!has_free_extents) type.copy_items(objects[position], call.data(operand));
    }
    return true;
  }

  Invocation invocation_;
  ForeseenResults results_;
};

class Collector final : public Routine {
 public:
  Collector(size_t position, ResultType type)
      : Routine("result", Effect::none), position_(position), type_(std::move(type)) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    type_.copy_items(PySequence_Fast_ITEMS(CallContext::enter(call).held.ptr())[position_], call.data(0));
    return true;
  }

 private:
  size_t position_;
  ResultType type_;
};

}  // namespace

py::object Invocation::make(const RoutineCall& call) const {
  CallContext& context = CallContext::of(call);
  std::array<py::object, most_arguments> objects;
  std::array<PyObject*, most_arguments> pointers{};
  for (size_t position = 0; position < arguments.size(); ++position) {
    objects[position] = arguments[position].make(call);
    pointers[position] = objects[position].ptr();
  }
  PyObject* names = keywords ? context.slots[*keywords] : nullptr;
  const auto invoke = [&] {
    PyObject* result =
        PyObject_Vectorcall(context.slots[function], pointers.data(),
                            arguments.size() - (keywords ? PyTuple_GET_SIZE(names) : 0), names);
    if (result == nullptr) drop_exception();
    return py::reinterpret_steal<py::object>(result);
  };
  if (is_plain) return invoke();
  context.interpreter.note_others_may_have_run();
  // A handler must find the program's real frames and globals.
  const DeferredSignals deferred;
  const WarningTrap trap;
  return invoke();
}

std::shared_ptr<const Routine> python_call(std::string name, Routine::Effect effect, Invocation invocation,
                                           ForeseenResults results) {
  return std::make_shared<PythonCall>(std::move(name), effect, std::move(invocation), std::move(results));
}

std::shared_ptr<const Routine> collector_of(size_t position, ResultType type) {
  return std::make_shared<Collector>(position, std::move(type));
}

}  // namespace jitscope::python
