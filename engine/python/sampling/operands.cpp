#include "engine/python/sampling/operands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

#include "engine/python/api/jit_object.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {
namespace {

constexpr int most_operands = 6;
constexpr size_t most_arrays = 3;
constexpr size_t most_types = 4096;

uintptr_t type_address_of(MemorySnapshot& memory, uintptr_t object) {
  return object == 0 ? 0 : memory.pointer_at(object + offsetof(PyObject, ob_type));
}

bool is_type(uintptr_t address, const PyTypeObject& type) {
  return address == std::bit_cast<uintptr_t>(&type);
}

bool is_in_a_local(MemorySnapshot& memory, const CodeCopy& code, const RawFrame& frame, uintptr_t object) {
  for (int slot = 0; slot < code.locals; ++slot) {
    if (read_slot(memory, frame, slot) == object) return true;
  }
  return false;
}

}  // namespace

bool OperandReader::calls_python(MemorySnapshot& memory, const CodeCopy& code, const RawFrame& frame,
                                 const Operation& operation) {
  for (int position = 0; operation.is_call && position < 2; ++position) {
    const uintptr_t type =
        type_address_of(memory, read_slot(memory, frame, code.locals + operation.first_slot + position));
    if (type == 0) continue;
    return is_type(type, PyFunction_Type) || is_type(type, PyMethod_Type) || is_type(type, jit_object_type) ||
           type_at(memory, type).name == "_ArrayFunctionDispatcher";
  }
  return false;
}

bool OperandReader::is_installed(std::string_view module) const {
  const std::string top(module.substr(0, module.find('.')));
  return !top.empty() && !standard_modules_.contains(top);
}

const OperandReader::Type& OperandReader::type_at(MemorySnapshot& memory, uintptr_t address) {
  if (const auto known = types_.find(address); known != types_.end()) return known->second;
  Type type;
  uintptr_t base = address;
  for (int depth = 0; depth < 20 && base != 0 && !is_type(base, PyBaseObject_Type); ++depth) {
    const std::string name = memory.text_at(memory.pointer_at(base + offsetof(PyTypeObject, tp_name)));
    // Only a class that is defined in C has its module in this name.
    type.is_native = type.is_native || (name.find('.') != std::string::npos && is_installed(name));
    type.is_array = type.is_array || name == "numpy.ndarray";
    if (depth == 0) type.name = name.substr(name.rfind('.') + 1);
    base = memory.pointer_at(base + offsetof(PyTypeObject, tp_base));
  }
  if (!is_type(base, PyBaseObject_Type)) return unknown_;
  if (types_.size() == most_types) types_.clear();
  return types_[address] = std::move(type);
}

const OperandReader::Type& OperandReader::type_of(MemorySnapshot& memory, uintptr_t object) {
  return type_at(memory, type_address_of(memory, object));
}

void OperandReader::note_callable(MemorySnapshot& memory, uintptr_t callable, Operands& operands) {
  uintptr_t type = type_address_of(memory, callable);
  if (is_type(type, PyMethod_Type)) {
    callable = memory.pointer_at(callable + offsetof(PyMethodObject, im_func));
    type = type_address_of(memory, callable);
  }
  const std::string name = type_at(memory, type).name;
  if (is_type(type, PyFunction_Type) || is_type(type, jit_object_type)) {
    operands.calls_python = true;
  } else if (is_type(type, PyType_Type)) {
    operands.is_native |= type_at(memory, callable).is_native;
  } else if (is_type(type, PyCFunction_Type) || is_type(type, PyCMethod_Type)) {
    const uintptr_t module = memory.pointer_at(callable + offsetof(PyCFunctionObject, m_module));
    const uintptr_t owner = memory.pointer_at(callable + offsetof(PyCFunctionObject, m_self));
    operands.callable =
        memory.text_at(memory.pointer_at(memory.pointer_at(callable + offsetof(PyCFunctionObject, m_ml))));
    const bool has_module = is_type(type_address_of(memory, module), PyUnicode_Type);
    operands.is_native |= has_module ? is_installed(memory.text_at(module + sizeof(PyASCIIObject)))
                                     : type_of(memory, owner).is_native;
  } else {
    operands.is_native |=
        type_at(memory, type).is_native || name == "cython_function_or_method" || name == "fortran";
  }
}

/// Empty if it makes no sense, as when the array has just been freed or is being made.
std::string OperandReader::describe_array(MemorySnapshot& memory, uintptr_t array) {
  const auto fields = memory.read<PyArrayObject_fields>(array);
  if (!fields || fields->data == nullptr || fields->nd < 0 || fields->nd > NPY_MAXDIMS) return "";
  std::array<npy_intp, NPY_MAXDIMS> room{};
  const std::span shape(room.data(), fields->nd);
  if (!memory.copy(std::bit_cast<uintptr_t>(fields->dimensions), shape.data(), shape.size_bytes())) return "";
  const uintptr_t scalar_type =
      memory.pointer_at(std::bit_cast<uintptr_t>(fields->descr) + offsetof(PyArray_Descr, typeobj));
  return fmt::format("{}[{}]", type_at(memory, scalar_type).name, fmt::join(shape, ", "));
}

std::string OperandReader::describe_arrays(MemorySnapshot& memory, const std::vector<uintptr_t>& arrays) {
  std::string text;
  for (const uintptr_t array : arrays) {
    const std::string own = describe_array(memory, array);
    if (own.empty()) return "";
    text += (text.empty() ? "" : ", ") + own;
  }
  return text;
}

OperandReader::Operands OperandReader::read(MemorySnapshot& memory, KnownCode::Code& code,
                                            const RawFrame& frame, const Operation& operation) {
  Operands operands;
  std::vector<uintptr_t> arrays;
  for (int position = 0; position < std::min(operation.slots, most_operands); ++position) {
    const uintptr_t object = read_slot(memory, frame, code.locals + operation.first_slot + position);
    if (object == 0) continue;
    if (operation.is_call && position < 2) note_callable(memory, object, operands);
    const Type& type = type_of(memory, object);
    operands.is_native |= type.is_native;
    if (type.is_array && arrays.size() < most_arrays) arrays.push_back(object);
  }
  if (operands.calls_python) return {.calls_python = true};
  if (arrays.empty()) return operands;
  // After a short op, a temporary may already be another array.
  const auto is_confirmed = [&](const std::string& seen) {
    const auto is_local = [&](uintptr_t array) { return is_in_a_local(memory, code, frame, array); };
    if (std::ranges::all_of(arrays, is_local)) return true;
    if (!is_still_running(frame)) return false;
    second_look_.retake();
    return describe_arrays(second_look_, arrays) == seen;
  };
  std::string& certain = code.operands[&operation];
  if (std::string seen = describe_arrays(memory, arrays);
      !seen.empty() && seen != certain && is_confirmed(seen)) {
    certain = std::move(seen);
  }
  operands.arrays = certain;
  return operands;
}

}  // namespace jitscope::python
