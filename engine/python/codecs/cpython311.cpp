#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "engine/core/errors.h"
#include "engine/python/codecs/bytecode.h"

namespace jitscope::python {

#if PY_VERSION_HEX >> 16 != 0x030B

Bytecode decode(pybind11::handle /*code*/) {
  throw Unsupported("the bytecode of Python " PY_VERSION " is not captured, only that of 3.11");
}

#else

namespace {

namespace py = pybind11;
using O = Opcode;

/// Instructions whose argument means the same in both sets.
const std::map<std::string_view, Opcode> same_argument{
    {"POP_TOP", O::pop},
    {"COPY", O::copy},
    {"SWAP", O::swap},
    {"PUSH_NULL", O::push_null},
    {"LOAD_FAST", O::load_local},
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
    {"CALL_FUNCTION_EX", O::call_unpacked},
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
    {"FOR_ITER", O::next_or_jump},
};

const std::map<std::string_view, Operator> unary_operators{{"UNARY_NEGATIVE", Operator::negative},
                                                           {"UNARY_POSITIVE", Operator::positive},
                                                           {"UNARY_INVERT", Operator::invert}};

/// By BINARY_OP's argument; the in-place forms follow in the same order.
constexpr std::array binary_operators{Operator::add,         Operator::bit_and,  Operator::floor_divide,
                                      Operator::shift_left,  Operator::matmul,   Operator::multiply,
                                      Operator::remainder,   Operator::bit_or,   Operator::power,
                                      Operator::shift_right, Operator::subtract, Operator::divide,
                                      Operator::bit_xor};

constexpr std::array<std::string_view, 6> without_effect{"CACHE",   "NOP",          "RESUME",
                                                         "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS"};

const std::map<std::string_view, std::string_view> known_constructs{
    {"BEFORE_WITH", "a with statement"},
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
    add(opcode, unit_ + 1 + distance);
  }

  [[nodiscard]] py::handle name_at(int index) const { return PyTuple_GET_ITEM(code_->co_names, index); }

  void translate(std::string_view name, int argument) {
    if (const auto found = same_argument.find(name); found != same_argument.end()) {
      add(found->second, argument);
    } else if (const auto jump = jumps.find(name); jump != jumps.end()) {
      add_jump(jump->second, name.find("BACKWARD") == std::string_view::npos ? argument : -argument);
    } else if (const auto unary = unary_operators.find(name); unary != unary_operators.end()) {
      add(O::operate, static_cast<int>(unary->second));
    } else if (name == "BINARY_OP") {
      add(argument < std::ssize(binary_operators) ? O::operate : O::operate_in_place,
          static_cast<int>(binary_operators[argument % binary_operators.size()]));
    } else if (name == "COMPARE_OP") {
      add(O::operate, static_cast<int>(Operator::less) + argument);
    } else if (name == "IS_OP" || name == "CONTAINS_OP") {
      add(name == "IS_OP" ? O::is : O::contains);
      if (argument == 1) add(O::logical_not);
    } else if (name == "JUMP_IF_TRUE_OR_POP" || name == "JUMP_IF_FALSE_OR_POP") {
      add(O::copy, 1);
      add_jump(name == "JUMP_IF_TRUE_OR_POP" ? O::jump_if_true : O::jump_if_false, argument);
      add(O::pop);
    } else if (name == "LOAD_CONST" || name == "KW_NAMES") {
      add(name == "KW_NAMES" ? O::name_keywords : O::load_constant, 0,
          PyTuple_GET_ITEM(code_->co_consts, argument));
    } else if (name == "LOAD_GLOBAL") {
      if (argument % 2 == 1) add(O::push_null);
      add(O::load_global, 0, name_at(argument / 2));
    } else if (name == "LOAD_ATTR" || name == "LOAD_METHOD") {
      add(O::load_attribute, 0, name_at(argument));
      if (name == "LOAD_METHOD") add(O::push_null);
    } else if (name == "STORE_ATTR") {
      add(O::store_attribute, 0, name_at(argument));
    } else {
      const auto known = known_constructs.find(name);
      add(O::unsupported).reason =
          known == known_constructs.end() ? "the instruction " + std::string(name) : known->second;
    }
  }

  PyCodeObject* code_;
  Bytecode result_;
  int unit_ = 0;
  std::vector<size_t> jumps_;
};

}  // namespace

Bytecode decode(pybind11::handle code) { return Decoder(code).run(); }

#endif

}  // namespace jitscope::python
