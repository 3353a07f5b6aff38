#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/python/dispatch/code_loops.h"

/// Finds the loops that threads are in, by a look at their frames every few milliseconds.
namespace jitscope::python {

/// The loops of a jitted function, and of the plain functions that it calls.
class JittedLoops {
 public:
  /// While one lives, the loops are looked for. It takes null for none.
  class Watch {
   public:
    explicit Watch(JittedLoops* loops) : loops_(loops) {
      if (loops != nullptr) loops->begin_call();
    }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() {
      if (loops_ != nullptr) loops_->end_call();
    }

   private:
    JittedLoops* loops_;
  };

  explicit JittedLoops(const Unit& jitted) : jitted_(jitted) {}
  JittedLoops(const JittedLoops&) = delete;
  JittedLoops& operator=(const JittedLoops&) = delete;
  ~JittedLoops();

  /// Whether it is a Python function with a loop that no recording looks after.
  static bool may_add(PyObject* function);
  void add(PyObject* function);
  /// Null unless the code is one of those added.
  CodeLoops* find(PyObject* code);
  [[nodiscard]] std::vector<LoopDispatcher*> dispatchers() const;

 private:
  struct Known {
    py::object code;
    /// Made when a frame of it is first seen.
    std::shared_ptr<CodeLoops> loops;
  };

  void begin_call();
  void end_call();

  const Unit& jitted_;
  std::map<PyObject*, Known> by_code_;
  int calls_ = 0;
};

/// From now on, the loops of this file's code may be taken over wherever they run.
void look_for_loops_in(const std::string& file);
/// In a forked child, which has none of its parent's threads.
void resume_looking_for_loops();
/// The function's decorator looks after its loops.
void leave_loops_to_jit(PyObject* function);
/// Is told of each code that a look finds a frame of.
void on_sighting(void (*listener)(PyObject* code));

/// One look, at the frames of all threads. Gives whether it has found a new loop.
bool look_for_loops();
/// Ends the batches that CPython was running.
void end_batches_of_loops();

}  // namespace jitscope::python
