#include "engine/python/bytecode/loop_stops.h"

#include <bitset>
#include <string_view>

#include "engine/python/api/imports.h"
#include "engine/python/bytecode/encode.h"

namespace jitscope::python {
namespace {

const std::bitset<256>& backward_opcodes() {
  // No initialiser that imports: another thread could wait for it while holding the interpreter lock.
  static std::bitset<256> opcodes;
  if (opcodes.any()) return opcodes;
  const pybind11::list names = import_module("opcode").attr("opname");
  for (size_t opcode = 0; opcode < opcodes.size(); ++opcode) {
    const auto name = names[opcode].cast<std::string_view>();
    opcodes[opcode] = name.find("BACKWARD") != std::string_view::npos && !name.ends_with("NO_INTERRUPT");
  }
  return opcodes;
}

}  // namespace

bool has_loop_statement(pybind11::handle code) {
  auto* raw = reinterpret_cast<PyCodeObject*>(code.ptr());
  const bool is_an_expression = (raw->co_flags & CO_OPTIMIZED) != 0 &&
                                PyUnicode_GET_LENGTH(raw->co_name) > 0 &&
                                PyUnicode_READ_CHAR(raw->co_name, 0) == '<';
  if (is_an_expression ||
      (raw->co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR)) != 0) {
    return false;
  }
  const pybind11::bytes instructions = code.attr("co_code");
  const std::string_view bytes = instructions;
  for (size_t next = 0; next < bytes.size(); next += 2) {
    if (backward_opcodes()[static_cast<uint8_t>(bytes[next])]) return !is_continuation(code);
  }
  return false;
}

}  // namespace jitscope::python
