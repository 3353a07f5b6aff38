#include "engine/python/bytecode/operations.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/python/bytecode/exception_table.h"
#include "engine/python/bytecode/version.h"

namespace jitscope::python {
namespace {

namespace py = pybind11;

struct OpcodeFacts {
  /// Those of the instruction that it specialises. The name is empty if that is unknown.
  std::string name;
  int opcode = 0;
  int cache_units = 0;
  bool jumps = false;
};

struct OpcodeTables {
  std::array<OpcodeFacts, 256> opcodes;
  std::vector<std::string> binary_operators;
  std::vector<std::string> comparisons;
};

/// Never destroyed, because the sampler may outlive the statics.
const OpcodeTables* opcode_tables = nullptr;

constexpr int unknown_depth = -1;

struct RunningInstruction {
  const OpcodeFacts* facts = nullptr;
  int unit = 0;
  int argument = 0;
  /// Of the value stack, before and after it.
  int depth = unknown_depth;
  int depth_after = unknown_depth;

  [[nodiscard]] bool is(std::string_view name) const { return facts->name == name; }
  [[nodiscard]] bool starts_with(std::string_view name) const { return facts->name.starts_with(name); }
  [[nodiscard]] int next_unit() const { return unit + 1 + facts->cache_units; }
};

std::vector<RunningInstruction> split_into_instructions(std::string_view bytes) {
  std::vector<RunningInstruction> found;
  uint32_t argument = 0;
  for (size_t unit = 0; 2 * unit + 1 < bytes.size();) {
    const OpcodeFacts& facts = opcode_tables->opcodes[static_cast<uint8_t>(bytes[2 * unit])];
    if (facts.name.empty()) break;
    argument = argument << 8 | static_cast<uint8_t>(bytes[2 * unit + 1]);
    found.push_back({&facts, static_cast<int>(unit), static_cast<int>(argument & 0xFFFFFF)});
    if (facts.name != "EXTENDED_ARG") argument = 0;
    unit = found.back().next_unit();
  }
  return found;
}

bool falls_through(const RunningInstruction& instruction) {
  constexpr std::array ends{"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD"};
  return !instruction.starts_with("JUMP_BACKWARD") && std::ranges::count(ends, instruction.facts->name) == 0;
}

void find_depths(const RunningCode& code, std::vector<RunningInstruction>& instructions) {
  std::vector<int> depths(code.instructions.size() / 2 + 1, unknown_depth);
  const auto reach = [&](int unit, int depth) {
    if (unit >= 0 && unit < std::ssize(depths) && depths[unit] == unknown_depth) depths[unit] = depth;
  };
  reach(0, code.is_generator && minor_version < 13 ? 1 : 0);
  for (const HandledRange& row : parse_exception_table(code.exception_table)) {
    reach(row.target_unit, row.depth_and_lasti / 2 + row.depth_and_lasti % 2 + 1);
  }
  // The second pass is for code that only a jump back leads to.
  for (int pass = 0; pass < 2; ++pass) {
    for (RunningInstruction& each : instructions) {
      if (each.depth != unknown_depth || depths[each.unit] < 0) continue;
      const auto depth_after = [&](int jumps) {
        const int effect = PyCompile_OpcodeStackEffectWithJump(each.facts->opcode, each.argument, jumps);
        return effect == PY_INVALID_STACK_EFFECT ? unknown_depth : each.depth + effect;
      };
      each.depth = depths[each.unit];
      each.depth_after = depth_after(0);
      if (falls_through(each)) reach(each.next_unit(), each.depth_after);
      if (!each.facts->jumps) continue;
      const bool goes_back = each.facts->name.find("BACKWARD") != std::string::npos;
      reach(each.next_unit() + (goes_back ? -each.argument : each.argument), depth_after(1));
    }
  }
}

std::string attribute_name(const RunningCode& code, const RunningInstruction& load) {
  return "." + code.name_at(load.is("LOAD_ATTR") && minor_version >= 12 ? load.argument / 2 : load.argument);
}

/// Empty unless it loads a variable.
std::string variable_name(const RunningCode& code, const RunningInstruction& load) {
  if (load.is("LOAD_GLOBAL")) return code.name_at(load.argument / 2);
  if (load.is("LOAD_NAME")) return code.name_at(load.argument);
  // Two instructions in one, of which the second has the lower four bits.
  if (load.facts->name.find("_LOAD_FAST") != std::string::npos) return code.local_at(load.argument % 16);
  return load.starts_with("LOAD_FAST") || load.is("LOAD_DEREF") ? code.local_at(load.argument) : "";
}

/// Reads back from a call to the loads that put its callable at `first_slot`.
std::string callable_name(const RunningCode& code, const std::vector<RunningInstruction>& instructions,
                          size_t call, int first_slot) {
  std::string name;
  for (size_t position = call; position-- > 0;) {
    const RunningInstruction& each = instructions[position];
    const bool is_of_an_argument = each.depth_after > first_slot + 2 || each.facts->jumps;
    constexpr std::array in_between{"PRECALL", "PUSH_NULL", "EXTENDED_ARG", "NOT_TAKEN", "NOP", "POP_TOP"};
    if (is_of_an_argument || std::ranges::count(in_between, each.facts->name) > 0) continue;
    if (!each.is("LOAD_ATTR") && !each.is("LOAD_METHOD")) {
      name.insert(0, variable_name(code, each));
      break;
    }
    name.insert(0, attribute_name(code, each));
  }
  return name;
}

/// Nothing unless it is a call. The name is left out.
std::optional<Operation> call_at(const RunningInstruction& each) {
  int slots = each.argument + 2;
  int end = each.depth;
  if (each.is("CALL_FUNCTION_EX")) {
    slots = each.depth - each.depth_after + 1;
  } else if (each.is("CALL_KW")) {
    --end;
  } else if (each.is("CALL") && minor_version == 11) {
    // PRECALL counts as having taken the arguments, but leaves them where they are.
    end += each.argument;
  } else if (!each.is("CALL") && !each.is("PRECALL")) {
    return std::nullopt;
  }
  return Operation{"", end - slots, slots, true};
}

std::optional<Operation> operator_at(const RunningCode& code, const RunningInstruction& each) {
  const auto named = [&](std::string name, int slots) {
    return Operation{std::move(name), each.depth - slots, slots};
  };
  const auto between = [&](const std::vector<std::string>& symbols, size_t position) {
    const std::string symbol = position < symbols.size() ? symbols[position] : "?";
    return named(symbol == "[]" ? "a[i]" : "a " + symbol + " b", 2);
  };
  constexpr int comparison_shift = minor_version == 11 ? 0 : std::min(minor_version - 8, 5);
  if (each.is("BINARY_OP")) return between(opcode_tables->binary_operators, each.argument);
  if (each.is("COMPARE_OP")) return between(opcode_tables->comparisons, each.argument >> comparison_shift);
  if (each.is("LOAD_ATTR")) return named(attribute_name(code, each), 1);
  struct Fixed {
    const char* instruction;
    const char* name;
    int slots;
  };
  constexpr std::array<Fixed, 9> fixed{{{"BINARY_SUBSCR", "a[i]", 2},
                                        {"BINARY_SLICE", "a[i]", 3},
                                        {"STORE_SUBSCR", "a[i] = b", 3},
                                        {"STORE_SLICE", "a[i] = b", 4},
                                        {"UNARY_NEGATIVE", "-a", 1},
                                        {"UNARY_INVERT", "~a", 1},
                                        {"CONTAINS_OP", "a in b", 2},
                                        {"UNPACK_SEQUENCE", "unpacking", 1},
                                        {"FOR_ITER", "next item", loop_slots}}};
  for (const auto& [instruction, name, slots] : fixed) {
    if (each.is(instruction)) return named(name, slots);
  }
  return std::nullopt;
}

}  // namespace

void learn_opcodes(py::handle dis) {
  if (opcode_tables != nullptr) return;
  OpcodeTables tables;
  const py::list names = dis.attr("_all_opname");
  const py::dict bases = dis.attr("deoptmap");
  const py::dict numbers = dis.attr("opmap");
  const py::object caches = dis.attr("_inline_cache_entries");
  for (size_t opcode = 0; opcode < tables.opcodes.size(); ++opcode) {
    py::object name = names[opcode].attr("removeprefix")("INSTRUMENTED_");
    if (bases.contains(name)) name = bases[name];
    if (!numbers.contains(name) || name.cast<std::string>() == "ENTER_EXECUTOR") continue;
    const py::object base = numbers[name];
    const py::object cache_units = minor_version < 13 ? caches[base] : caches.attr("get")(name, 0);
    const bool jumps = dis.attr("hasjrel").contains(base) && name.cast<std::string>() != "END_ASYNC_FOR";
    tables.opcodes[opcode] = {name.cast<std::string>(), base.cast<int>(), cache_units.cast<int>(), jumps};
  }
  for (const py::handle row : dis.attr("_nb_ops")) {
    tables.binary_operators.push_back(row[py::int_(1)].cast<std::string>());
  }
  for (const py::handle symbol : dis.attr("cmp_op")) tables.comparisons.push_back(symbol.cast<std::string>());
  opcode_tables = new OpcodeTables(std::move(tables));
}

std::vector<int> find_returns(std::string_view instructions) {
  std::vector<int> units;
  for (const RunningInstruction& each : split_into_instructions(instructions)) {
    if (each.starts_with("RETURN_")) units.push_back(each.unit);
  }
  return units;
}

std::map<int, Operation> find_operations(const RunningCode& code) {
  std::vector<RunningInstruction> instructions = split_into_instructions(code.instructions);
  find_depths(code, instructions);
  std::map<int, Operation> operations;
  for (size_t position = 0; position < instructions.size(); ++position) {
    const RunningInstruction& each = instructions[position];
    std::optional<Operation> operation = call_at(each);
    if (!operation) operation = operator_at(code, each);
    if (each.depth == unknown_depth || !operation || operation->first_slot < 0) continue;
    if (operation->is_call) {
      operation->name = callable_name(code, instructions, position, operation->first_slot);
    }
    operation->units = each.next_unit() - each.unit;
    operations.emplace(each.unit, std::move(*operation));
  }
  return operations;
}

}  // namespace jitscope::python
