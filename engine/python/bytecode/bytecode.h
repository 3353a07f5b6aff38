#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <string>
#include <vector>

#include <algorithm>
#include "engine/python/bytecode/exception_table.h"
#include "engine/python/bytecode/version.h"
#include "engine/reasons/reason.h"

namespace jitscope::python {

/// The instructions that capture understands. Each CPython version's decoder maps its own onto these.
///
/// A call finds two items under its arguments: a callable and either a null or a first argument.
/// The null lies where the running version puts it, so that CPython can take over a stack as it is.
enum class Opcode : uint8_t {
  unsupported,  ///< `reason` says what it is.
  raise,
  pop,
  copy,  ///< Pushes the item `argument` deep, counting the top as 1.
  swap,
  push_null,
  load_constant,
  load_local,  ///< Cells and free variables are locals too; this loads the cell itself.
  take_local,  ///< Pushes it, even if it is unset, and unsets it.
  store_local,
  delete_local,
  make_cell,
  load_from_cell,
  store_to_cell,
  load_global,
  store_global,
  import_name,  ///< Pops the names to take from it, and the level.
  load_attribute,
  load_special,   ///< As `with` looks up its methods.
  enter_context,  ///< Puts its `__exit__` in its place, and pushes what `__enter__` gives.
  store_attribute,
  operate,  ///< `argument` is an Operator.
  operate_in_place,
  logical_not,
  is,
  contains,
  load_item,
  store_item,
  build_tuple,
  build_list,
  build_slice,
  build_set,
  build_string,
  convert,  ///< `argument` is 1 for str, 2 for repr and 3 for ascii.
  format,   ///< With a specification on top if `argument` is 1.
  set_add,
  set_update,
  build_dict,            ///< From alternating keys and values.
  build_dict_with_keys,  ///< From values, then a tuple of keys.
  list_append,           ///< To the container `argument` deep, once the operands are popped.
  list_extend,
  list_to_tuple,
  dict_insert,
  dict_update,
  dict_merge,  ///< A repeated key is an error.
  unpack,
  unpack_with_star,  ///< The low byte counts the targets before the star, the rest those after it.
  name_keywords,     ///< `object`, or else the popped top, names the last arguments of the next call.
  call,
  call_unpacked,  ///< A sequence of arguments, then a dict of keywords or a null if `argument` is 1.
  make_function,  ///< `argument` holds FunctionParts.
  jump,           ///< To the instruction at index `argument`, as all jumps.
  jump_if_true,
  jump_if_false,
  jump_if_none,
  jump_if_not_none,
  next_or_jump,  ///< Pops the loop's slots when it jumps.
  get_iterator,
  return_value,
  yield_value,  ///< What the generator is resumed with takes the place of what it gives.
};

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  power,
  matmul,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  equal,
  not_equal,
  greater,
  greater_equal,
  negative,
  positive,
  invert,
  absolute,
};

/// What lies under the code object for `make_function`, lowest bit deepest.
enum FunctionParts : uint8_t {
  has_defaults = 1,
  has_keyword_defaults = 2,
  has_annotations = 4,
  has_closure = 8
};

/// One of CPython's own instructions.
struct NativeInstruction {
  std::string name;
  int argument = 0;
  /// In code units of two bytes, as all positions in native code.
  int unit = 0;
};

struct BytecodeInstruction {
  Opcode opcode = Opcode::unsupported;
  int argument = 0;
  /// A constant or a name, kept alive by the code object.
  pybind11::handle object;
  Reason reason;
  int line = 0;
  /// Where an exception here goes; -1 if it leaves the function.
  int handler = -1;
  /// Instructions come in groups, each of which CPython runs as a whole. The first of a group has the rest of
  /// these fields.
  std::vector<NativeInstruction> natives;
  int first_unit = 0;
  /// Whether a continuation can run the group by itself, and then pause.
  bool can_step = false;

  [[nodiscard]] bool starts_group() const { return !natives.empty(); }
  [[nodiscard]] bool is_jump() const { return opcode >= Opcode::jump && opcode <= Opcode::next_or_jump; }
};

struct Bytecode {
  std::vector<BytecodeInstruction> instructions;
  std::vector<HandledRange> handled;
  size_t locals = 0;
  /// The closure's cells are the last locals.
  size_t free_variables = 0;
  /// As `dis` would count them.
  int64_t native_instructions = 0;
  /// All but caches and extended arguments.
  std::vector<NativeInstruction> natives;

  /// Null unless an exception in the group that `instruction` starts has a handler.
  [[nodiscard]] const HandledRange* handler_of(int instruction) const {
    const int unit = instructions[instruction].natives.back().unit;
    const auto row =
        std::ranges::find_if(handled, [&](const HandledRange& each) { return each.covers(unit); });
    return row == handled.end() ? nullptr : &*row;
  }

  /// The first instruction after the group that `instruction` starts.
  [[nodiscard]] int end_of_group(int instruction) const {
    int end = instruction + 1;
    while (end < std::ssize(instructions) && !instructions[end].starts_group()) ++end;
    return end;
  }
};

/// Throws Unsupported on a CPython version that has no decoder.
Bytecode decode(pybind11::handle code);

}  // namespace jitscope::python
