#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <functional>
#include <memory>

#include <vector>
#include "engine/python/api/jit_object.h"

/// Gets between plain functions and their callers, and leaves their type and `__code__` as they are.
///
/// From 3.12, a function watcher gives each new function a vectorcall of ours. 3.11 has no watchers, and
/// ignores the vectorcall of a function. There the function is made with a *stand-in* for its code: a copy
/// with a few instructions in front, which call us before the frame counts as started, so that nothing sees
/// it.
namespace jitscope::python {

/// What happens at the calls of all the functions that one `def` or `lambda` makes.
class CallHook {
 public:
  virtual ~CallHook() = default;

  /// If not, the call goes on as a plain one, and Python calls inside it take no C stack.
  virtual bool takes_call() = 0;
  /// As a vectorcall. On 3.11 the arguments have been bound, so the defaults are among them.
  virtual PyObject* call(PyObject* function, PyObject* const* arguments, size_t nargsf,
                         PyObject* keyword_names) = 0;

  /// What serves `function`, which is one of those that it hooks.
  virtual Callee& callee(PyObject* function) = 0;

  /// Each function is plain again from its next call.
  void let_go();
  /// Undoes that for new functions, and for the latest few that were made plain.
  void take_up_again();
  /// Makes plain a function that has been called since `let_go`.
  void release(PyObject* function);
  [[nodiscard]] bool is_let_go() const { return is_let_go_; }

  /// What the way in keeps of the code.
  struct Site;
  Site* site = nullptr;

 private:
  /// Those that still live.
  std::vector<pybind11::object> take_released();

  bool is_let_go_ = false;
  std::vector<pybind11::weakref> released_;
};

struct HookChoice {
  /// Null for code whose own calls are of no interest.
  std::unique_ptr<CallHook> hook;
  bool looks_inside = true;
};
using HookChooser = std::function<HookChoice(pybind11::handle code)>;

/// Hooks the code that a module's code holds, at any depth, for the life of the process. Gives what to run in
/// its place.
pybind11::object hook_code_inside(pybind11::handle module_code, const HookChooser& choose);

/// For a function that was made before its code was hooked.
void hook_existing(PyObject* function);
/// The same for this thread's frames, so that they define hooked functions and their loops can be stopped.
void hook_running_frames();

/// Null unless the object is a function whose calls are hooked.
CallHook* hook_of(PyObject* object);
/// Null unless the object is a jitted function or a hooked one.
inline Callee* callee_of(PyObject* object) {
  if (is_jit_function(object)) return as_jit_object(object).callee;
  CallHook* hook = hook_of(object);
  return hook == nullptr ? nullptr : &hook->callee(object);
}
/// Makes one function plain; does nothing to any other object.
void unhook(PyObject* object);
/// For a hook to run the function itself, with the arguments that it was given.
PyObject* call_unhooked(PyObject* function, PyObject* const* arguments, size_t nargsf,
                        PyObject* keyword_names);

/// Lets LoopStops stop the later calls of a function that may not be hooked. Gives the code of their frames.
pybind11::object make_stoppable(PyObject* function);

/// What a stand-in or padded code stands for; any other code itself. Borrowed.
PyObject* code_behind(PyObject* code);
/// The same without the stand-ins among its constants, as `__code__` gives it.
PyObject* code_as_compiled(PyObject* code);
inline PyObject* code_of(PyObject* function) { return code_behind(PyFunction_GET_CODE(function)); }

}  // namespace jitscope::python
