#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

#include "engine/core/errors.h"
#include "engine/python/api/imports.h"
#include "engine/python/bytecode/bytecode.h"
#include "engine/python/bytecode/line_table.h"
#include "engine/python/bytecode/version.h"
#include "engine/reasons/why.h"

namespace jitscope::python {

#if PY_MAJOR_VERSION != 3 || PY_MINOR_VERSION > 15

Bytecode decode(pybind11::handle /*code*/) { throw Unsupported(Why::unknown_python, PY_VERSION); }

#else

namespace {

namespace py = pybind11;
using O = Opcode;

// Instructions are looked up by name, so the tables list those of every version together.

/// Instructions whose argument means the same in both sets.
const std::map<std::string_view, Opcode> same_argument{
    {"POP_TOP", O::pop},
    {"BEFORE_WITH", O::enter_context},
    {"COPY", O::copy},
    {"SWAP", O::swap},
    {"PUSH_NULL", O::push_null},
    {"LOAD_FAST", O::load_local},
    {"LOAD_FAST_CHECK", O::load_local},
    {"LOAD_FAST_BORROW", O::load_local},
    {"LOAD_FAST_AND_CLEAR", O::take_local},
    {"LOAD_CLOSURE", O::load_local},
    {"STORE_FAST", O::store_local},
    {"DELETE_FAST", O::delete_local},
    {"MAKE_CELL", O::make_cell},
    {"LOAD_DEREF", O::load_from_cell},
    {"STORE_DEREF", O::store_to_cell},
    {"UNARY_NOT", O::logical_not},
    {"BINARY_SUBSCR", O::load_item},
    {"STORE_SUBSCR", O::store_item},
    {"BUILD_TUPLE", O::build_tuple},
    {"BUILD_LIST", O::build_list},
    {"BUILD_SLICE", O::build_slice},
    {"BUILD_SET", O::build_set},
    {"BUILD_STRING", O::build_string},
    {"CONVERT_VALUE", O::convert},
    {"SET_ADD", O::set_add},
    {"SET_UPDATE", O::set_update},
    {"RAISE_VARARGS", O::raise},
    {"RERAISE", O::raise},
    {"BUILD_MAP", O::build_dict},
    {"BUILD_CONST_KEY_MAP", O::build_dict_with_keys},
    {"LIST_APPEND", O::list_append},
    {"LIST_EXTEND", O::list_extend},
    {"LIST_TO_TUPLE", O::list_to_tuple},
    {"MAP_ADD", O::dict_insert},
    {"DICT_UPDATE", O::dict_update},
    {"DICT_MERGE", O::dict_merge},
    {"UNPACK_SEQUENCE", O::unpack},
    {"UNPACK_EX", O::unpack_with_star},
    {"CALL", O::call},

    {"MAKE_FUNCTION", O::make_function},
    {"RETURN_VALUE", O::return_value},
    {"YIELD_VALUE", O::yield_value},
};

const std::map<std::string_view, Opcode> jumps{
    {"JUMP_FORWARD", O::jump},
    {"JUMP_BACKWARD", O::jump},
    {"JUMP_BACKWARD_NO_INTERRUPT", O::jump},
    {"POP_JUMP_FORWARD_IF_TRUE", O::jump_if_true},
    {"POP_JUMP_BACKWARD_IF_TRUE", O::jump_if_true},
    {"POP_JUMP_FORWARD_IF_FALSE", O::jump_if_false},
    {"POP_JUMP_BACKWARD_IF_FALSE", O::jump_if_false},
    {"POP_JUMP_FORWARD_IF_NONE", O::jump_if_none},
    {"POP_JUMP_BACKWARD_IF_NONE", O::jump_if_none},
    {"POP_JUMP_FORWARD_IF_NOT_NONE", O::jump_if_not_none},
    {"POP_JUMP_BACKWARD_IF_NOT_NONE", O::jump_if_not_none},
    {"POP_JUMP_IF_TRUE", O::jump_if_true},
    {"POP_JUMP_IF_FALSE", O::jump_if_false},
    {"POP_JUMP_IF_NONE", O::jump_if_none},
    {"POP_JUMP_IF_NOT_NONE", O::jump_if_not_none},
    {"FOR_ITER", O::next_or_jump},
};

/// Two instructions in one, with an argument of four bits each.
const std::map<std::string_view, std::pair<Opcode, Opcode>> pairs{
    {"LOAD_FAST_LOAD_FAST", {O::load_local, O::load_local}},
    {"LOAD_FAST_BORROW_LOAD_FAST_BORROW", {O::load_local, O::load_local}},
    {"STORE_FAST_LOAD_FAST", {O::store_local, O::load_local}},
    {"STORE_FAST_STORE_FAST", {O::store_local, O::store_local}},
};

constexpr int subscript_operator = 26;
constexpr int intrinsic_print = 1;
constexpr int intrinsic_import_star = 2;
constexpr int intrinsic_unary_positive = 5;
constexpr int intrinsic_list_to_tuple = 6;
constexpr int comparison_gives_bool = 16;
constexpr int attribute_annotate = 16;

const std::map<std::string_view, Operator> unary_operators{{"UNARY_NEGATIVE", Operator::negative},
                                                           {"UNARY_POSITIVE", Operator::positive},
                                                           {"UNARY_INVERT", Operator::invert}};

/// By BINARY_OP's argument; the in-place forms follow in the same order.
constexpr std::array binary_operators{Operator::add,         Operator::bit_and,  Operator::floor_divide,
                                      Operator::shift_left,  Operator::matmul,   Operator::multiply,
                                      Operator::remainder,   Operator::bit_or,   Operator::power,
                                      Operator::shift_right, Operator::subtract, Operator::divide,
                                      Operator::bit_xor};

constexpr std::array<std::string_view, 6> without_effect{"NOT_TAKEN", "CACHE",          "NOP",
                                                         "RESUME",    "COPY_FREE_VARS", "END_FOR"};
/// These belong to the instruction that follows.
constexpr std::array<std::string_view, 2> prefixes{"PRECALL", "KW_NAMES"};
/// These leave a null that only the run can place.
constexpr std::array<std::string_view, 2> never_stepped{"LOAD_GLOBAL", "LOAD_SPECIAL"};

/// What capture does not follow, but a continuation can run by itself.
const std::map<std::string_view, Why> known_constructs{
    {"LOAD_ASSERTION_ERROR", Why::failing_assert},
    {"DELETE_GLOBAL", Why::delete_global},
    {"DELETE_NAME", Why::delete_global},
    {"GET_YIELD_FROM_ITER", Why::generator_function},
    {"PRINT_EXPR", Why::shown_value},
    {"IMPORT_STAR", Why::import_statement},
    {"LOAD_BUILD_CLASS", Why::class_definition},
    {"DELETE_SUBSCR", Why::delete_item},
    {"DELETE_ATTR", Why::delete_attribute},
    {"DELETE_DEREF", Why::delete_cell},
    {"GET_LEN", Why::match_statement},
    {"MATCH_MAPPING", Why::match_statement},
    {"MATCH_SEQUENCE", Why::match_statement},
    {"MATCH_KEYS", Why::match_statement},
    {"MATCH_CLASS", Why::match_statement},
};

class Decoder {
 public:
  explicit Decoder(py::handle code)
      : code_(reinterpret_cast<PyCodeObject*>(code.ptr())), lines_(lines_by_unit(code)) {}

  Bytecode run() && {
    const py::list names = import_module("opcode").attr("opname");
    const auto bytes = py::handle(reinterpret_cast<PyObject*>(code_)).attr("co_code").cast<std::string>();
    result_.handled = read_exception_table(reinterpret_cast<PyObject*>(code_));
    std::vector<int> index_of_unit;
    int argument = 0;
    for (unit_ = 0; 2 * unit_ < std::ssize(bytes); ++unit_) {
      index_of_unit.push_back(static_cast<int>(result_.instructions.size()));
      const auto* unit = reinterpret_cast<const uint8_t*>(bytes.data()) + ptrdiff_t{2} * unit_;
      const auto name = names[unit[0]].cast<std::string_view>();
      argument |= unit[1];
      // Jumps count from the end of an instruction's inline caches, whose opcode is 0.
      next_unit_ = unit_ + 1;
      while (2 * next_unit_ < std::ssize(bytes) && bytes[2 * next_unit_] == 0) ++next_unit_;
      if (name != "CACHE") ++result_.native_instructions;
      if (name != "EXTENDED_ARG" && name != "CACHE") take({std::string(name), argument, unit_});
      argument = name == "EXTENDED_ARG" ? argument << 8 : 0;
    }
    for (BytecodeInstruction& step : result_.instructions) {
      if (step.is_jump()) step.argument = index_of_unit.at(step.argument);
      if (step.handler >= 0) step.handler = index_of_unit.at(step.handler);
    }
    result_.locals = code_->co_nlocalsplus;
    result_.free_variables = code_->co_nfreevars;
    return std::move(result_);
  }

 private:
  void take(const NativeInstruction& native) {
    result_.natives.push_back(native);
    // The jump of a loop has popped its iterator already, which from 3.13 takes an instruction of its own.
    const bool pops_iterator =
        std::exchange(follows_loop_end_, native.name == "END_FOR") && minor_version >= 13;
    const bool is_prefix = std::ranges::find(prefixes, native.name) != prefixes.end();
    if (!pops_iterator && std::ranges::find(without_effect, native.name) == without_effect.end()) {
      group_.push_back(native);
      if (is_prefix) return;
      translate_group();
    }
    group_.clear();
    group_unit_ = next_unit_;
  }

  void translate_group() {
    const size_t first = result_.instructions.size();
    if (group_[0].name == "KW_NAMES") {
      add(O::name_keywords, 0, PyTuple_GET_ITEM(code_->co_consts, group_[0].argument));
    }
    const std::string& name = group_.back().name;
    const bool is_known = translate(name, group_.back().argument);
    if (first == result_.instructions.size()) return;
    BytecodeInstruction& leader = result_.instructions[first];
    leader.natives = group_;
    leader.first_unit = group_unit_;
    const bool needs_its_generator =
        leader.opcode == O::unsupported && leader.reason.code() == Why::generator_function;
    leader.can_step = is_known && leader.opcode != O::raise && !needs_its_generator &&
                      std::ranges::find(never_stepped, name) == never_stepped.end();
  }

  BytecodeInstruction& add(Opcode opcode, int argument = 0, py::handle object = {}) {
    const auto row =
        std::ranges::find_if(result_.handled, [&](const HandledRange& each) { return each.covers(unit_); });
    return result_.instructions.emplace_back(
        BytecodeInstruction{.opcode = opcode,
                            .argument = argument,
                            .object = object,
                            .line = lines_[unit_],
                            .handler = row == result_.handled.end() ? -1 : row->target_unit});
  }

  void add_jump(Opcode opcode, int distance) { add(opcode, next_unit_ + distance); }

  /// Beside the callable that is on top.
  void add_null() {
    add(O::push_null);
    if (minor_version < 13) add(O::swap, 2);
  }

  [[nodiscard]] py::handle name_at(int index) const { return PyTuple_GET_ITEM(code_->co_names, index); }

  void add_conversion_to_bool() {
    add(O::logical_not);
    add(O::logical_not);
  }

  void add_attribute(int name, bool is_called) {
    add(O::load_attribute, 0, name_at(name));
    if (is_called) add_null();
  }

  bool translate_by_table(std::string_view name, int argument) {
    if (const auto found = same_argument.find(name); found != same_argument.end()) {
      add(found->second, argument);
    } else if (const auto jump = jumps.find(name); jump != jumps.end()) {
      add_jump(jump->second, name.find("BACKWARD") == std::string_view::npos ? argument : -argument);
    } else if (const auto unary = unary_operators.find(name); unary != unary_operators.end()) {
      add(O::operate, static_cast<int>(unary->second));
    } else if (const auto pair = pairs.find(name); pair != pairs.end()) {
      add(pair->second.first, argument / 16);
      add(pair->second.second, argument % 16);
    } else if (name == "IMPORT_NAME" && (minor_version < 15 || argument % 2 == 0)) {
      // From 3.15 its low bits say whether it is lazy.
      add(O::import_name, 0, name_at(minor_version < 15 ? argument : argument / 4));
    } else if (name == "IMPORT_FROM") {
      add(O::copy, 1);
      add_attribute(argument, false);
    } else {
      return false;
    }
    return true;
  }

  bool translate_operator(std::string_view name, int argument) {
    if (name == "BINARY_OP" && argument == subscript_operator) {
      add(O::load_item);
    } else if (name == "BINARY_OP") {
      add(argument < std::ssize(binary_operators) ? O::operate : O::operate_in_place,
          static_cast<int>(binary_operators[argument % binary_operators.size()]));
    } else if (name == "BINARY_SLICE" || name == "STORE_SLICE") {
      add(O::build_slice, 2);
      add(name == "STORE_SLICE" ? O::store_item : O::load_item);
    } else if (name == "COMPARE_OP") {
      constexpr int flag_bits = minor_version == 11 ? 0 : std::min(minor_version - 8, 5);
      add(O::operate, static_cast<int>(Operator::less) + (argument >> flag_bits));
      if (minor_version >= 13 && (argument & comparison_gives_bool) != 0) add_conversion_to_bool();
    } else if (name == "TO_BOOL") {
      add_conversion_to_bool();
    } else if (name == "IS_OP" || name == "CONTAINS_OP") {
      add(name == "IS_OP" ? O::is : O::contains);
      if (argument == 1) add(O::logical_not);
    } else if (name == "JUMP_IF_TRUE_OR_POP" || name == "JUMP_IF_FALSE_OR_POP") {
      add(O::copy, 1);
      add_jump(name == "JUMP_IF_TRUE_OR_POP" ? O::jump_if_true : O::jump_if_false, argument);
      add(O::pop);
    } else if (name == "CALL_INTRINSIC_1" && argument == intrinsic_unary_positive) {
      add(O::operate, static_cast<int>(Operator::positive));
    } else if (name == "CALL_INTRINSIC_1" && argument == intrinsic_list_to_tuple) {
      add(O::list_to_tuple);
    } else {
      return false;
    }
    return true;
  }

  bool translate_access(std::string_view name, int argument) {
    if (name == "LOAD_CONST" || name == "RETURN_CONST") {
      add(O::load_constant, 0, PyTuple_GET_ITEM(code_->co_consts, argument));
      if (name == "RETURN_CONST") add(O::return_value);
    } else if (name == "RETURN_GENERATOR") {
      add(O::load_constant, 0, Py_None);  // What it is first resumed with.
      has_begun_ = true;
    } else if (name == "LOAD_SMALL_INT") {
      add(O::load_constant, 0, py::int_(argument));  // Small ints are immortal.
    } else if (name == "LOAD_GLOBAL") {
      add(O::load_global, 0, name_at(argument / 2));
      if (argument % 2 == 1) add_null();
    } else if (name == "LOAD_NAME") {
      add(O::load_global, 0, name_at(argument));  // Only code whose locals are its globals is captured.
    } else if (name == "LOAD_SPECIAL" && argument < 2) {
      static const std::array methods{PyUnicode_InternFromString("__enter__"),
                                      PyUnicode_InternFromString("__exit__")};
      // A handler will call the pair, so it must hold no null, which a paused continuation cannot keep.
      static const py::handle call = py::object(import_module("_operator").attr("call")).release();
      add(O::load_special, 0, methods[argument]);
      add(O::load_constant, 0, call);
      add(O::swap, 2);
    } else if (name == "LOAD_ATTR" && minor_version >= 12) {
      add_attribute(argument / 2, argument % 2 == 1);
    } else if (name == "LOAD_ATTR" || name == "LOAD_METHOD") {
      add_attribute(argument, name == "LOAD_METHOD");
    } else if (name == "LOAD_SUPER_ATTR") {
      add(O::call, 1);  // Of `super`, with the class as the first argument and then `self`.
      add_attribute(argument / 4, argument % 2 == 1);
    } else if (name == "STORE_ATTR") {
      add(O::store_attribute, 0, name_at(argument));
    } else {
      return false;
    }
    return true;
  }

  bool translate_loop(std::string_view name, int argument) {
    if (name == "POP_ITER") {
      for (int slot = 0; slot < loop_slots; ++slot) add(O::pop);
      return true;
    }
    if (name != "GET_ITER" || (minor_version >= 15 && argument != 0)) return false;
    // Capture makes a generator expression's first iterator where it is called, as older versions do.
    const bool has_iterator = (code_->co_flags & CO_GENERATOR) != 0 &&
                              (generator_takes_iterable ? !has_begun_ : has_just_loaded_its_iterator());
    if (!has_iterator) add(O::get_iterator);
    if (loop_slots == 2) add(O::push_null);
    return true;
  }

  /// Some releases of 3.12 and 3.13 take the iterator of that iterator. No other code can name `.0`.
  [[nodiscard]] bool has_just_loaded_its_iterator() const {
    const BytecodeInstruction& last = result_.instructions.back();
    return last.opcode == O::load_local &&
           PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(code_->co_localsplusnames, last.argument),
                                            ".0") == 0;
  }

  bool translate_common_constant(std::string_view name, int argument) {
    if (name != "LOAD_COMMON_CONSTANT") return false;
    const py::object constant = import_module("opcode").attr("_common_constants")[py::int_(argument)];
    if (PyExceptionClass_Check(constant.ptr())) return false;
    // A builtin is only compared with what is called on a generator expression, to choose a loop that does
    // the same. Nothing is equal to this stand-in, so the plain call is made.
    static const py::handle stand_in = py::str("(no builtin)").release();
    add(O::load_constant, 0, PyCallable_Check(constant.ptr()) != 0 ? stand_in : py::handle(constant));
    return true;
  }

  bool translate_call(std::string_view name, int argument) {
    if (name == "CALL_KW") {
      add(O::name_keywords);
      add(O::call, argument);
    } else if (name == "CALL_FUNCTION_EX") {
      add(O::call_unpacked, minor_version >= 14 ? 1 : argument);
    } else if (name == "SET_FUNCTION_ATTRIBUTE" && result_.instructions.back().opcode == O::make_function) {
      result_.instructions.back().argument |= argument == attribute_annotate ? has_annotations : argument;
    } else {
      return false;
    }
    return true;
  }

  bool translate_format(std::string_view name, int argument) {
    if (name == "FORMAT_SIMPLE" || name == "FORMAT_WITH_SPEC") {
      add(O::format, name == "FORMAT_WITH_SPEC" ? 1 : 0);
      return true;
    }
    if (name != "FORMAT_VALUE") return false;
    const int has_specification = argument / 4;
    if (const int conversion = argument % 4; conversion != 0) {
      add(O::swap, 1 + has_specification);
      add(O::convert, conversion);
      add(O::swap, 1 + has_specification);
    }
    add(O::format, has_specification);
    return true;
  }

  /// False for an instruction that this decoder has never heard of.
  bool translate(std::string_view name, int argument) {
    if (translate_by_table(name, argument) || translate_operator(name, argument) ||
        translate_access(name, argument) || translate_call(name, argument) ||
        translate_format(name, argument) || translate_loop(name, argument) ||
        translate_common_constant(name, argument)) {
      return true;
    }
    if (name == "STORE_GLOBAL" || name == "STORE_NAME") {
      add(O::store_global, 0, name_at(argument));
      return true;
    }
    if (name == "SEND") {
      add(O::unsupported).reason = Why::generator_function;
      add_jump(O::jump_if_true, argument);  // Never traced, but it says which locals are live.
      return false;
    }
    if (name == "CALL_INTRINSIC_1" && argument == intrinsic_print) name = "PRINT_EXPR";
    if (name == "CALL_INTRINSIC_1" && argument == intrinsic_import_star) name = "IMPORT_STAR";
    if (name == "LOAD_COMMON_CONSTANT") name = "LOAD_ASSERTION_ERROR";
    if (name == "GET_ITER") name = "GET_YIELD_FROM_ITER";
    if (name == "IMPORT_NAME") name = "IMPORT_STAR";
    const auto known = known_constructs.find(name);
    add(O::unsupported).reason =
        known == known_constructs.end() ? Reason(Why::unknown_instruction, name) : Reason(known->second);
    return known != known_constructs.end();
  }

  PyCodeObject* code_;
  std::vector<int> lines_;
  Bytecode result_;
  int unit_ = 0;
  int next_unit_ = 0;
  std::vector<NativeInstruction> group_;
  int group_unit_ = 0;
  bool follows_loop_end_ = false;
  /// Of a generator: whether the code that runs when it is made lies behind.
  bool has_begun_ = false;
};

}  // namespace

Bytecode decode(pybind11::handle code) { return Decoder(code).run(); }

#endif

}  // namespace jitscope::python
