#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "engine/core/errors.h"
#include "engine/python/codecs/bytecode.h"

namespace jitscope::python {

#if PY_MAJOR_VERSION != 3 || PY_MINOR_VERSION > 14 || defined(Py_GIL_DISABLED)

Bytecode decode(pybind11::handle /*code*/) {
  throw Unsupported("the bytecode of Python " PY_VERSION
                    " is not captured, only that of 3.11 to 3.14 with the GIL");
}

#else

namespace {

namespace py = pybind11;
using O = Opcode;

/// Instructions are looked up by name, so the tables list those of every version together.
constexpr int minor_version = PY_MINOR_VERSION;

/// Instructions whose argument means the same in both sets.
const std::map<std::string_view, Opcode> same_argument{
    {"POP_TOP", O::pop},
    {"POP_ITER", O::pop},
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
    {"GET_ITER", O::get_iterator},
    {"RETURN_VALUE", O::return_value},
};

const std::map<std::string_view, Opcode> jumps{
    {"JUMP_FORWARD", O::jump},
    {"JUMP_BACKWARD", O::jump},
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

constexpr std::array<std::string_view, 7> without_effect{
    "NOT_TAKEN", "CACHE", "NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS"};

const std::map<std::string_view, std::string_view> known_constructs{
    {"BEFORE_WITH", "a with statement"},
    {"LOAD_SPECIAL", "a with statement"},
    {"LOAD_COMMON_CONSTANT", "a failing assert or a generator"},
    {"FORMAT_SIMPLE", "an f-string"},
    {"FORMAT_WITH_SPEC", "an f-string"},
    {"CONVERT_VALUE", "an f-string"},
    {"RAISE_VARARGS", "a raise statement"},
    {"LOAD_ASSERTION_ERROR", "a failing assert"},
    {"STORE_GLOBAL", "an assignment to a global"},
    {"IMPORT_NAME", "an import"},
    {"FORMAT_VALUE", "an f-string"},
    {"BUILD_SET", "a set"},
    {"RETURN_GENERATOR", "a generator or coroutine"},
    {"LOAD_BUILD_CLASS", "a class definition"},
    {"DELETE_SUBSCR", "deleting an item"},
    {"DELETE_ATTR", "deleting an attribute"},
    {"MATCH_MAPPING", "a match statement"},
    {"MATCH_SEQUENCE", "a match statement"},
    {"MATCH_CLASS", "a match statement"},
};

class Decoder {
 public:
  explicit Decoder(py::handle code) : code_(reinterpret_cast<PyCodeObject*>(code.ptr())) {}

  Bytecode run() && {
    const py::list names = py::module_::import("opcode").attr("opname");
    const auto bytes = py::handle(reinterpret_cast<PyObject*>(code_)).attr("co_code").cast<std::string>();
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
      if (std::ranges::find(without_effect, name) == without_effect.end()) translate(name, argument);
      argument = name == "EXTENDED_ARG" ? argument << 8 : 0;
    }
    for (const size_t jump : jumps_) {
      result_.instructions[jump].argument = index_of_unit.at(result_.instructions[jump].argument);
    }
    result_.locals = code_->co_nlocalsplus;
    result_.free_variables = code_->co_nfreevars;
    return std::move(result_);
  }

 private:
  BytecodeInstruction& add(Opcode opcode, int argument = 0, py::handle object = {}) {
    return result_.instructions.emplace_back(BytecodeInstruction{.opcode = opcode,
                                                                 .argument = argument,
                                                                 .object = object,
                                                                 .line = PyCode_Addr2Line(code_, 2 * unit_)});
  }

  void add_jump(Opcode opcode, int distance) {
    jumps_.push_back(result_.instructions.size());
    add(opcode, next_unit_ + distance);
  }

  [[nodiscard]] py::handle name_at(int index) const { return PyTuple_GET_ITEM(code_->co_names, index); }

  void add_conversion_to_bool() {
    add(O::logical_not);
    add(O::logical_not);
  }

  void add_attribute(int name, bool is_called) {
    add(O::load_attribute, 0, name_at(name));
    if (is_called) add(O::push_null);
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
      constexpr int flag_bits = std::array{0, 4, 5, 5}[minor_version - 11];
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
    } else if (name == "LOAD_SMALL_INT") {
      add(O::load_constant, 0, py::int_(argument));  // Small ints are immortal.
    } else if (name == "LOAD_GLOBAL") {
      if (argument % 2 == 1) add(O::push_null);
      add(O::load_global, 0, name_at(argument / 2));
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

  /// Where a version spreads one step over two instructions, the second amends the first.
  bool translate_call_or_loop_end(std::string_view name, int argument) {
    const Opcode previous =
        result_.instructions.empty() ? O::unsupported : result_.instructions.back().opcode;
    if (name == "KW_NAMES") {
      add(O::name_keywords, 0, PyTuple_GET_ITEM(code_->co_consts, argument));
    } else if (name == "CALL_KW" && previous == O::load_constant) {
      result_.instructions.back().opcode = O::name_keywords;
      add(O::call, argument);
    } else if (name == "CALL_FUNCTION_EX") {
      add(O::call_unpacked, minor_version >= 14 ? 1 : argument);
    } else if (name == "SET_FUNCTION_ATTRIBUTE" && previous == O::make_function) {
      result_.instructions.back().argument |= argument == attribute_annotate ? has_annotations : argument;
    } else if (name == "END_FOR") {
      // The iterator is gone already, and from 3.13 the next instruction pops it.
      if (minor_version >= 13) add(O::push_null);
    } else {
      return false;
    }
    return true;
  }

  void translate(std::string_view name, int argument) {
    if (translate_by_table(name, argument) || translate_operator(name, argument) ||
        translate_access(name, argument) || translate_call_or_loop_end(name, argument)) {
      return;
    }
    const auto known = known_constructs.find(name);
    add(O::unsupported).reason =
        known == known_constructs.end() ? "the instruction " + std::string(name) : known->second;
  }

  PyCodeObject* code_;
  Bytecode result_;
  int unit_ = 0;
  int next_unit_ = 0;
  std::vector<size_t> jumps_;
};

}  // namespace

Bytecode decode(pybind11::handle code) { return Decoder(code).run(); }

#endif

}  // namespace jitscope::python
