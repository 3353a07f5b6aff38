#pragma once

#include <pybind11/pybind11.h>

#include <span>
#include <vector>

#include "engine/python/bytecode/exception_table.h"

namespace jitscope::python {

/// One of CPython's own frames. All of it needs the interpreter lock.
class RunningFrame {
 public:
  RunningFrame() = default;
  /// These skip the frames that run no Python code.
  static RunningFrame innermost(const PyThreadState& thread);
  [[nodiscard]] RunningFrame caller() const;

  explicit operator bool() const { return frame_ != nullptr; }
  bool operator==(const RunningFrame&) const = default;

  [[nodiscard]] PyObject* code() const;
  [[nodiscard]] PyObject* function() const;
  [[nodiscard]] PyObject* globals() const;
  /// The code unit that it is at.
  [[nodiscard]] int unit() const;
  /// As a class body has, or what `exec` is given two namespaces for.
  [[nodiscard]] bool has_other_namespace() const;
  /// The next frame is likely to get the same address, but starts without a mark. Only the innermost one can
  /// be marked.
  static void mark_innermost();
  [[nodiscard]] bool is_marked() const;

  // The rest only works while it is stopped at a loop. A null object is an unset local, or a null on the
  // stack.

  /// Cells and free variables are locals too.
  [[nodiscard]] std::vector<pybind11::object> locals() const;
  [[nodiscard]] std::vector<pybind11::object> stack() const;
  /// The lowest items, with an iterator and a null for each sequence and index. This also works in an
  /// operator that the frame has called, but not in a handler.
  [[nodiscard]] std::vector<pybind11::object> stack_with_iterators(int depth) const;
  /// Puts those on its stack.
  void make_iterators() const;
  /// Or the sequence that stands for it; see `loop_slots`.
  [[nodiscard]] PyObject* loop_iterator() const;
  void set_locals(std::span<const pybind11::object> locals) const;
  void set_stack(std::span<const pybind11::object> stack) const;
  void set_stack_item(size_t position, pybind11::handle item) const;
  /// Lets go of its stack, and of all locals but the cells.
  void clear() const;
  /// It goes on there when the stop ends.
  void go_to(int unit) const;
  /// Takes the pending exception, as if it had been raised where the frame stands.
  void enter_handler(const HandledRange& handler) const;

 private:
  friend class HiddenFrame;

  explicit RunningFrame(void* frame) : frame_(frame) {}

  void* frame_ = nullptr;
};

/// Takes the innermost frame off its thread's stack while it lives, so that a copy can stand in its place.
class HiddenFrame {
 public:
  explicit HiddenFrame(RunningFrame frame);
  HiddenFrame(const HiddenFrame&) = delete;
  HiddenFrame& operator=(const HiddenFrame&) = delete;
  ~HiddenFrame();

 private:
  RunningFrame frame_;
};

}  // namespace jitscope::python
