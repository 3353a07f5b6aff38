#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/python/api/numpy_api.h"
#include "engine/python/bytecode/encode.h"
#include "engine/python/bytecode/taken_loop.h"

namespace jitscope::python {

/// A code object, decoded, with what capture needs to know of its control flow.
class Code {
 public:
  /// Throws Unsupported if it cannot be decoded, or is that of a generator function or a coroutine. With
  /// `taken_head`, it is any code as the loop that starts there sees it.
  explicit Code(py::handle code, std::optional<int> taken_head = std::nullopt);

  const py::object object;
  const Bytecode bytecode;
  const std::string file;

  const BytecodeInstruction& operator[](int instruction) const {
    return bytecode.instructions.at(instruction);
  }
  [[nodiscard]] const PyCodeObject& raw() const { return *reinterpret_cast<PyCodeObject*>(object.ptr()); }
  [[nodiscard]] std::string name_of_local(size_t local) const;
  [[nodiscard]] bool is_jump_target(int instruction) const { return flow_.is_jump_target[instruction]; }
  /// Null for the code of a call.
  [[nodiscard]] const TakenLoop* taken_loop() const { return taken_loop_ ? &*taken_loop_ : nullptr; }
  /// The last instruction of the loop that starts here, if one does. Loops nest properly.
  [[nodiscard]] std::optional<int> end_of_loop(int instruction) const;
  /// Whether the loop that starts here has a `break` or a `return`.
  [[nodiscard]] bool can_leave_early(int head) const;
  /// For a taken loop, one inside it.
  [[nodiscard]] bool has_loop_of_its_own() const;
  [[nodiscard]] bool is_in_loop(int instruction) const;
  /// It too, and handlers.
  [[nodiscard]] std::vector<int> reachable_from(int instruction) const;
  /// How many groups lead from here through a store to an item or an attribute, if a continuation can step
  /// through each, and none calls or jumps; otherwise 0.
  [[nodiscard]] int steps_through_store(int instruction) const;
  /// Whether it applies `is` to two objects of which neither is a literal.
  [[nodiscard]] bool compares_identities() const { return compares_identities_; }
  /// Whether anything from this instruction on may read the local.
  [[nodiscard]] bool is_live(int instruction, size_t local) const {
    return reads_any_local_ || local >= bytecode.locals || live_[instruction][local];
  }
  /// The same for what is in one of its own cells, provided that no closure holds that yet.
  [[nodiscard]] bool is_content_live(int instruction, size_t cell) const {
    return reads_any_local_ || live_contents_[instruction][cell];
  }
  /// It may hold on to its frame or count references, so once in CPython it must stay there.
  [[nodiscard]] bool needs_one_frame() const { return needs_one_frame_; }
  /// It names `breakpoint` or `set_trace`.
  [[nodiscard]] bool starts_debugger() const { return starts_debugger_; }
  /// Encoded at the first request.
  py::handle continuation(const Continuation& way_in);

 private:
  void find_live_locals();
  [[nodiscard]] std::vector<std::vector<bool>> find_live(const std::vector<bool>& always) const;

  ControlFlow flow_;
  std::optional<TakenLoop> taken_loop_;
  std::vector<std::vector<bool>> live_;
  std::vector<std::vector<bool>> live_contents_;
  bool reads_any_local_;
  bool needs_one_frame_;
  bool starts_debugger_;
  bool compares_identities_ = false;
  std::map<Continuation, py::object> continuations_;
};

bool is_generator_expression(py::handle code);

/// The package or standard module that a file belongs to, if it is installed.
std::string library_of(const std::string& file);
/// The name that events give the file of a code object. A recording can then find the file under it.
std::string file_of(py::handle code);

/// Decodes each code object once.
class CodeCache {
 public:
  std::shared_ptr<Code> of(py::handle code);

 private:
  std::map<PyObject*, std::shared_ptr<Code>> known_;
};

}  // namespace jitscope::python
