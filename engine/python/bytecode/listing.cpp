#include "engine/python/bytecode/listing.h"

#include <array>
#include <map>

#include "engine/core/errors.h"
#include "engine/python/api/numpy_api.h"
#include "engine/python/bytecode/bytecode.h"
#include "engine/python/bytecode/line_table.h"

namespace jitscope::python {
namespace {

/// By Operator.
constexpr std::array operator_signs{"+", "-", "*",  "/",  "//", "%", "**", "@", "<<", ">>", "&",  "|",
                                    "^", "<", "<=", "==", "!=", ">", ">=", "-", "+",  "~",  "abs"};

/// It runs no user code, and needs no NumPy, which may not be loaded yet.
std::string constant_text(py::handle constant) {
  constexpr Py_ssize_t longest_shown = 40;
  PyObject* raw = constant.ptr();
  int overflow = 0;
  if (PyLong_CheckExact(raw)) PyLong_AsLongLongAndOverflow(raw, &overflow);
  const bool is_short = (PyLong_CheckExact(raw) && overflow == 0) || PyFloat_CheckExact(raw) ||
                        PyComplex_CheckExact(raw) || PyBool_Check(raw) || raw == Py_None ||
                        (PyUnicode_CheckExact(raw) && PyUnicode_GET_LENGTH(raw) <= longest_shown);
  return is_short ? to_utf8(py::repr(constant)) : std::string("a constant ") + Py_TYPE(raw)->tp_name;
}

/// What a native instruction's argument stands for, going by one of the instructions that it became.
std::string meaning_of(const BytecodeInstruction& step, const Bytecode& bytecode, const PyCodeObject& code) {
  using enum Opcode;
  if (step.is_jump()) return "to " + std::to_string(2 * bytecode.instructions[step.argument].first_unit);
  switch (step.opcode) {
    case load_local:
    case take_local:
    case store_local:
    case delete_local:
    case make_cell:
    case load_from_cell:
    case store_to_cell: return to_utf8(PyTuple_GET_ITEM(code.co_localsplusnames, step.argument));
    case load_global:
    case load_attribute:
    case store_attribute: return to_utf8(step.object);
    case load_constant: return constant_text(step.object);
    case operate: return operator_signs[step.argument];
    case operate_in_place: return std::string(operator_signs[step.argument]) + "=";
    default: return "";
  }
}

}  // namespace

BytecodeListed list_bytecode(py::handle code) {
  Bytecode bytecode;
  try {
    bytecode = decode(code);
  } catch (const Unsupported&) {
    return {};
  }
  auto* raw = reinterpret_cast<PyCodeObject*>(code.ptr());
  std::map<int, std::string> meanings;
  int unit = 0;
  for (const BytecodeInstruction& step : bytecode.instructions) {
    if (step.starts_group()) unit = step.natives.back().unit;
    const std::string meaning = meaning_of(step, bytecode, *raw);
    if (!meaning.empty()) meanings[unit] += (meanings[unit].empty() ? "" : ", ") + meaning;
  }
  const std::vector<int> lines = lines_by_unit(code);
  BytecodeListed listed;
  for (const auto& [name, argument, place] : bytecode.natives) {
    const auto meaning = meanings.find(place);
    const std::string number = argument == 0 ? "" : std::to_string(argument);
    listed.instructions.push_back(
        {2 * place, lines[place], name, meaning == meanings.end() ? number : meaning->second});
  }
  return listed;
}

}  // namespace jitscope::python
