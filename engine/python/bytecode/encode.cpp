#include "engine/python/bytecode/encode.h"
#include "engine/python/bytecode/version.h"

#include <algorithm>
#include <string>
#include "engine/core/errors.h"
#include "engine/python/api/imports.h"
#include "engine/python/api/numpy_api.h"
#include "engine/python/bytecode/line_table.h"
#include "engine/python/bytecode/recoveries.h"
#include "engine/python/bytecode/running_frame.h"

namespace jitscope::python {
namespace {

namespace py = pybind11;
using namespace py::literals;
using Kind = Continuation::Kind;

constexpr const char* state_name = ".state";

/// Native code. Every jump in it is relative, so pieces can be joined freely.
class Assembly {
 public:
  void add(const std::string& name, int argument = 0) {
    for (int shift = 24; shift > 0; shift -= 8) {
      if (argument >> shift != 0) add_unit("EXTENDED_ARG", argument >> shift);
    }
    add_unit(name, argument);
    const py::object caches = opcodes_.attr("_inline_cache_entries");
    const py::object count =
        minor_version >= 13 ? caches.attr("get")(name, 0) : py::object(caches[number_of(name)]);
    bytes.append(2 * count.cast<size_t>(), '\0');
  }

  [[nodiscard]] int units() const { return static_cast<int>(bytes.size() / 2); }

  [[nodiscard]] int stack_effect(const NativeInstruction& native, bool jumps) const {
    return PyCompile_OpcodeStackEffectWithJump(number_of(native.name).cast<int>(), native.argument,
                                               jumps ? 1 : 0);
  }

  std::string bytes;

 private:
  [[nodiscard]] py::object number_of(const std::string& name) const {
    return opcodes_.attr("opmap")[name.c_str()];
  }

  void add_unit(const std::string& name, int argument) {
    bytes += static_cast<char>(number_of(name).cast<int>());
    bytes += static_cast<char>(argument & 255);
  }

  py::module_ opcodes_ = import_module("opcode");
};

/// Code negates it to get its own stack and locals, since no instruction takes an item that may be a null.
struct StateReader {
  PyObject base;
  int depth;
  /// After a recovery, where it is to go on; its locals then come too. Otherwise -1.
  int instruction;
  bool has_jumped;
};

py::list with_markers(const std::vector<py::object>& objects) {
  py::list all;
  for (const py::object& object : objects) all.append(object ? py::handle(object) : null_marker());
  return all;
}

PyObject* read_running_frame(PyObject* object) {
  const auto& reader = *reinterpret_cast<StateReader*>(object);
  try {
    const RunningFrame frame = RunningFrame::innermost(*PyThreadState_Get());
    py::list state = with_markers(frame.stack_with_iterators(reader.depth));
    if (reader.instruction < 0) {
      state.append(reader.has_jumped);
    } else {
      state.append(py::tuple(with_markers(frame.locals())));
      state.append(reader.instruction);
    }
    return py::tuple(state).release().ptr();
  } catch (const std::exception&) {
    return set_python_error();
  }
}

py::object new_state_reader(int depth, int instruction, bool has_jumped) {
  static PyNumberMethods operators{.nb_negative = read_running_frame};
  static PyTypeObject type{PyVarObject_HEAD_INIT(nullptr, 0) "jitscope.StateReader", sizeof(StateReader)};
  type.tp_as_number = &operators;
  if (PyType_Ready(&type) < 0) throw py::error_already_set();
  py::object reader = owned(PyType_GenericAlloc(&type, 0));
  auto& own = *reinterpret_cast<StateReader*>(reader.ptr());
  own = {own.base, depth, instruction, has_jumped};
  return reader;
}

/// Puts a prologue in front of the function's own code, which stays as it is but for its recoveries.
class Encoder {
 public:
  Encoder(py::handle code, const Bytecode& bytecode, const Continuation& continuation)
      : handle_(code),
        code_(*reinterpret_cast<PyCodeObject*>(code.ptr())),
        bytecode_(bytecode),
        continuation_(continuation),
        leader_(bytecode.instructions.at(continuation.instruction)),
        last_(bytecode.instructions[bytecode.end_of_group(continuation.instruction) - 1]),
        depth_(static_cast<int>(continuation.is_null.size())),
        constants_(py::reinterpret_borrow<py::object>(code_.co_consts)),
        own_code_(code.attr("co_code").cast<std::string>()) {}

  py::object run() && {
    const Assembly recoveries = stop_at_recoveries();
    restore();
    // From here an exception finds the frame as its handlers expect it.
    const int first_handled = prologue_.units();
    // As after a `yield from`, CPython does not look for signals and other threads. In the middle of a
    // statement it would not have, and an outer frame is not the one to interrupt.
    constexpr int without_a_look = 2;
    const bool looks = continuation_.kind == Kind::finish || continuation_.kind == Kind::pause;
    prologue_.add("RESUME", looks ? 0 : without_a_look);
    switch (continuation_.kind) {
      case Kind::finish: prologue_.add("JUMP_FORWARD", recoveries.units() + 1 + leader_.first_unit); break;
      case Kind::step: step(); break;
      case Kind::call: call(); break;
      case Kind::pause: end_with(pause(depth_, false)); break;
    }
    const int end_handled = end_of_work_ > 0 ? end_of_work_ : prologue_.units();
    for (HandledRange& trap : traps_) trap.target_unit -= recoveries.units() + 1;
    prologue_.bytes += recoveries.bytes;
    // Never run: its row takes the line table back to the first line.
    prologue_.add("NOP");
    return handle_.attr("replace")(
        "co_code"_a = py::bytes(prologue_.bytes + own_code_), "co_consts"_a = py::tuple(constants_),
        "co_freevars"_a = py::object(handle_.attr("co_freevars")) + py::make_tuple(state_name),
        "co_argcount"_a = std::min(code_.co_argcount, 1), "co_posonlyargcount"_a = 0,
        "co_kwonlyargcount"_a = 0,
        "co_flags"_a = code_.co_flags & ~(CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR),
        "co_stacksize"_a = code_.co_stacksize + code_.co_nlocalsplus + 4,
        "co_exceptiontable"_a = py::bytes(exception_table(first_handled, end_handled)),
        "co_linetable"_a = py::bytes(line_table()));
  }

 private:
  [[nodiscard]] int state_cell() const { return code_.co_nlocalsplus; }

  int constant(py::handle value) {
    constants_.append(value);
    return static_cast<int>(constants_.size() - 1);
  }

  /// Elsewhere the marker stays, since only a call can take a null off the stack.
  [[nodiscard]] int depth_of_real_nulls() const {
    // A loop takes anything but a null for an index.
    if (loop_slots == 2) return depth_;
    if (continuation_.kind != Kind::step) return continuation_.kind == Kind::finish ? depth_ : 0;
    if (last_.opcode == Opcode::call_unpacked) return 3 + last_.argument;
    if (last_.opcode != Opcode::call || leader_.natives.back().name == "LOAD_SUPER_ATTR") return 0;
    return last_.argument + (leader_.natives.back().name == "CALL_KW" ? 3 : 2);
  }

  void restore() {
    const std::string& is_set = continuation_.is_local_set;
    prologue_.add("COPY_FREE_VARS", code_.co_nfreevars + 1);
    prologue_.add("LOAD_DEREF", state_cell());
    prologue_.add("DELETE_DEREF", state_cell());
    prologue_.add("UNPACK_SEQUENCE", static_cast<int>(std::ranges::count(is_set, 1)) + depth_);
    if (code_.co_argcount > 0 && is_set[0] == 0) prologue_.add("DELETE_FAST", 0);
    // Until this has run, `f_locals` shows a cell in place of what it holds.
    for (const BytecodeInstruction& step : bytecode_.instructions) {
      if (step.opcode == Opcode::make_cell && is_set[step.argument] != 0) {
        prologue_.add("MAKE_CELL", step.argument);
      }
    }
    for (int local = 0; local < std::ssize(is_set); ++local) {
      if (is_set[local] != 0) prologue_.add("STORE_FAST", local);
    }
    for (int depth = 1; depth <= depth_of_real_nulls(); ++depth) {
      if (continuation_.is_null[depth_ - depth] == 0) continue;
      prologue_.add("PUSH_NULL");
      prologue_.add("SWAP", depth + 1);
      prologue_.add("POP_TOP");
    }
  }

  /// A jump may have no room for the distance to the prologue. So it becomes a `raise`, with a handler there.
  Assembly stop_at_recoveries() {
    Assembly stops;
    for (const auto [jump, depth] :
         continuation_.recovers ? find_recoveries(bytecode_) : std::vector<Recovery>()) {
      const BytecodeInstruction& step = bytecode_.instructions[jump];
      const int unit = step.natives.back().unit;
      Assembly trap;
      while (step.first_unit + trap.units() < unit) trap.add("NOP");
      trap.add("RAISE_VARARGS", 0);
      while (2 * (step.first_unit + trap.units()) < std::ssize(own_code_) &&
             own_code_[2 * (step.first_unit + trap.units())] == 0) {
        trap.add("NOP");
      }
      own_code_.replace(2 * static_cast<size_t>(step.first_unit), trap.bytes.size(), trap.bytes);
      traps_.push_back({unit, 1, stops.units(), 2 * depth});
      stops.add("POP_TOP");
      stops.bytes += pause_through(new_state_reader(depth, step.argument, false), depth).bytes;
    }
    return stops;
  }

  Assembly pause_through(py::handle reader, int depth) {
    Assembly ending;
    ending.add("LOAD_CONST", constant(reader));
    ending.add("UNARY_NEGATIVE");
    ending.add("STORE_DEREF", state_cell());
    for (int item = 0; item < depth; ++item) ending.add("POP_TOP");
    ending.add("LOAD_CONST", constant(py::none()));
    ending.add("RETURN_VALUE");
    return ending;
  }

  Assembly pause(int depth, bool has_jumped) {
    const bool may_hold_nulls = loop_slots == 2 && (std::ranges::count(continuation_.is_null, 1) > 0 ||
                                                    last_.opcode == Opcode::push_null);
    if (may_hold_nulls) return pause_through(new_state_reader(depth, -1, has_jumped), depth);
    Assembly ending;
    ending.add("LOAD_CONST", constant(py::bool_(has_jumped)));
    ending.add("BUILD_TUPLE", depth + 1);
    ending.add("STORE_DEREF", state_cell());
    ending.add("LOAD_CONST", constant(py::none()));
    ending.add("RETURN_VALUE");
    return ending;
  }

  void end_with(const Assembly& ending) {
    if (end_of_work_ == 0) end_of_work_ = prologue_.units();
    prologue_.bytes += ending.bytes;
  }

  /// After a real call CPython would look for signals, and it would count towards the recursion limit.
  void call() {
    prologue_.add("UNARY_NEGATIVE");
    end_with(pause(depth_, false));
  }

  /// Whether the method comes bound or with its object is known only at run time, so it is always bound here.
  static bool make_plain_load(NativeInstruction& native) {
    if (native.name == "LOAD_METHOD") {
      native.name = "LOAD_ATTR";
      return true;
    }
    const bool has_flag =
        native.name == "LOAD_SUPER_ATTR" || (native.name == "LOAD_ATTR" && minor_version >= 12);
    if (!has_flag || native.argument % 2 == 0) return false;
    --native.argument;
    return true;
  }

  void step() {
    if (leader_.natives.back().name.find("JUMP") != std::string::npos ||
        leader_.opcode == Opcode::next_or_jump) {
      step_over_jump(leader_.natives.back());
      return;
    }
    int depth = depth_;
    for (NativeInstruction native : leader_.natives) {
      const bool needs_null = make_plain_load(native);
      prologue_.add(native.name, native.argument);
      depth += prologue_.stack_effect(native, false);
      if (!needs_null) continue;
      prologue_.add("LOAD_CONST", constant(null_marker()));
      if (minor_version < 13) prologue_.add("SWAP", 2);
      ++depth;
    }
    end_with(pause(depth, false));
  }

  void step_over_jump(NativeInstruction native) {
    const std::string backward = "BACKWARD";
    if (const size_t at = native.name.find(backward); at != std::string::npos) {
      native.name.replace(at, backward.size(), "FORWARD");
    }
    const bool is_loop = native.name == "FOR_ITER";
    const Assembly if_not_taken = pause(depth_ + prologue_.stack_effect(native, false), false);
    prologue_.add(native.name, if_not_taken.units());
    end_with(if_not_taken);
    if (is_loop && minor_version >= 12) prologue_.add("END_FOR");
    if (is_loop && minor_version >= 13) prologue_.add(minor_version == 13 ? "POP_TOP" : "POP_ITER");
    end_with(pause(depth_ + (is_loop ? -loop_slots : prologue_.stack_effect(native, true)), true));
  }

  [[nodiscard]] std::string exception_table(int first_handled, int end_handled) const {
    const int shift = prologue_.units();
    std::string bytes;
    for (const HandledRange& row : bytecode_.handled) {
      if (!continuation_.has_handlers || !row.covers(leader_.natives.back().unit)) continue;
      write_exception_row(
          {first_handled, end_handled - first_handled, row.target_unit + shift, row.depth_and_lasti}, bytes);
    }
    return bytes + shifted_exception_table(rows_with_traps(), shift);
  }

  /// Rows must be in order, and may not overlap.
  [[nodiscard]] std::vector<HandledRange> rows_with_traps() const {
    std::vector<HandledRange> rows = traps_;
    for (HandledRange row : bytecode_.handled) {
      const int end = row.first_unit + row.units;
      for (const HandledRange& trap : traps_) {
        if (!row.covers(trap.first_unit)) continue;
        rows.push_back(
            {row.first_unit, trap.first_unit - row.first_unit, row.target_unit, row.depth_and_lasti});
        row.first_unit = trap.first_unit + 1;
        row.units = end - row.first_unit;
      }
      rows.push_back(row);
    }
    std::erase_if(rows, [](const HandledRange& row) { return row.units == 0; });
    std::ranges::sort(rows, {}, &HandledRange::first_unit);
    return rows;
  }

  [[nodiscard]] std::string line_table() const {
    int line = 0;
    int column = 0;
    int end_line = 0;
    int end_column = 0;
    PyCode_Addr2Location(&code_, 2 * leader_.natives.back().unit, &line, &column, &end_line, &end_column);
    int last_line = code_.co_firstlineno;
    const SourceSpan span =
        line < 0 ? SourceSpan{last_line} : SourceSpan{line, end_line - line, column + 1, end_column + 1};
    std::string bytes;
    write_location(span, prologue_.units() - 1, last_line, bytes);
    write_location({code_.co_firstlineno}, 1, last_line, bytes);
    return bytes + handle_.attr("co_linetable").cast<std::string>();
  }

  py::handle handle_;
  PyCodeObject& code_;
  const Bytecode& bytecode_;
  const Continuation& continuation_;
  const BytecodeInstruction& leader_;
  const BytecodeInstruction& last_;
  int depth_;
  py::list constants_;
  std::string own_code_;
  /// Their targets count from the start of the function's own code, and so are negative.
  std::vector<HandledRange> traps_;
  Assembly prologue_;
  int end_of_work_ = 0;
};

}  // namespace

py::object encode(py::handle code, const Bytecode& bytecode, const Continuation& continuation) {
  return Encoder(code, bytecode, continuation).run();
}

bool is_continuation(py::handle code) { return code.attr("co_freevars").contains(state_name); }

py::handle null_marker() {
  static PyObject* const marker = PyObject_CallNoArgs(reinterpret_cast<PyObject*>(&PyBaseObject_Type));
  return marker;
}

}  // namespace jitscope::python
