#include "engine/python/bytecode/code_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

namespace jitscope::python {
namespace {

/// A length that was read from freed memory must not ask for gigabytes.
constexpr Py_ssize_t most_copied_bytes = 16 << 20;

uintptr_t address_of(const void* object) { return std::bit_cast<uintptr_t>(object); }

template <class Header>
std::optional<Header> copy_header(uintptr_t address, const PyTypeObject& type) {
  Header header;
  const bool fits = copy_own_memory(address, &header, sizeof header) &&
                    reinterpret_cast<const PyObject&>(header).ob_type == &type;
  return fits ? std::optional(header) : std::nullopt;
}

std::optional<std::string> copy_range(uintptr_t address, Py_ssize_t bytes) {
  if (bytes < 0 || bytes > most_copied_bytes) return std::nullopt;
  std::string copy(bytes, '\0');
  return copy_own_memory(address, copy.data(), copy.size()) ? std::optional(std::move(copy)) : std::nullopt;
}

std::optional<std::string> copy_bytes(const PyObject* object) {
  const auto header = copy_header<PyVarObject>(address_of(object), PyBytes_Type);
  return header ? copy_range(address_of(object) + offsetof(PyBytesObject, ob_sval), header->ob_size)
                : std::nullopt;
}

std::string copy_name(const PyObject* tuple, int position) {
  uintptr_t item = 0;
  copy_own_memory(address_of(tuple) + offsetof(PyTupleObject, ob_item) + position * sizeof item, &item,
                  sizeof item);
  return copy_string(item).value_or("");
}

/// A freed object keeps its type. Its count is 0, or has given way to the allocator's pointer.
bool is_alive(const PyCodeObject& header) {
#ifdef Py_GIL_DISABLED
  const PyObject& object = header.ob_base.ob_base;
  return object.ob_ref_local != 0 || object.ob_ref_shared >> _Py_REF_SHARED_SHIFT != 0;
#else
  uint64_t count = 0;
  std::memcpy(&count, &header, sizeof count);
  constexpr uint64_t only_in_a_pointer = uint64_t{0xFFFF} << 32;
  return static_cast<uint32_t>(count) != 0 && (count & only_in_a_pointer) == 0;
#endif
}

/// CPython's own encoder needs the interpreter lock.
void append_utf8(std::string& text, uint32_t letter) {
  if (letter >= 0xD800 && letter < 0xE000) {
    text += fmt::format("\\u{:04x}", letter);
    return;
  }
  constexpr std::array<uint32_t, 4> leads{0, 0xC0, 0xE0, 0xF0};
  const int more = int{letter >= 0x80} + int{letter >= 0x800} + int{letter >= 0x10000};
  text += static_cast<char>(leads[more] | letter >> (6 * more));
  for (int left = more; left-- > 0;) text += static_cast<char>(0x80 | (letter >> (6 * left) & 63));
}

/// The format is that of CPython's InternalDocs/code_objects.md. A unit without a line gets the one before.
std::vector<int> parse_line_table(std::string_view table, int line) {
  constexpr int one_line_form = 10;
  constexpr int no_columns = 13;
  constexpr int long_form = 14;
  std::vector<int> lines;
  for (size_t next = 0; next < table.size(); ++next) {
    const auto head = static_cast<uint8_t>(table[next]);
    if (head < 128) continue;
    const int form = head >> 3 & 15;
    if (form >= one_line_form && form < no_columns) line += form - one_line_form;
    if (form == no_columns || form == long_form) {
      uint32_t change = 0;
      for (int shift = 0; ++next < table.size() && shift < 24; shift += 6) {
        change |= (table[next] & 63) << shift;
        if ((table[next] & 64) == 0) break;
      }
      line += static_cast<int>(change / 2) * (change % 2 == 0 ? 1 : -1);
    }
    lines.insert(lines.end(), (head & 7) + 1, line);
  }
  return lines;
}

}  // namespace

std::optional<std::string> copy_string(uintptr_t address) {
  const auto header = copy_header<PyASCIIObject>(address, PyUnicode_Type);
  if (!header || header->state.compact == 0) return std::nullopt;
  if (header->state.ascii != 0) return copy_range(address + sizeof(PyASCIIObject), header->length);
  const size_t width = std::clamp<size_t>(header->state.kind, 1, 4);
  const auto letters =
      copy_range(address + sizeof(PyCompactUnicodeObject), static_cast<Py_ssize_t>(header->length * width));
  if (!letters) return std::nullopt;
  std::string text;
  for (size_t next = 0; next < letters->size(); next += width) {
    uint32_t letter = 0;
    letters->copy(reinterpret_cast<char*>(&letter), width, next);
    append_utf8(text, letter & 0x1FFFFF);
  }
  return text;
}

CodeCopy::Identity CodeCopy::identity_of(const PyCodeObject& header) {
  return {address_of(header.ob_base.ob_base.ob_type),
          address_of(header.co_qualname),
          address_of(header.co_filename),
          address_of(header.co_linetable),
          static_cast<uintptr_t>(header.co_firstlineno),
          static_cast<uintptr_t>(header.ob_base.ob_size)};
}

std::optional<CodeCopy> CodeCopy::of(uintptr_t address, const PyCodeObject& header) {
  const Py_ssize_t units = header.ob_base.ob_size;
  if (header.ob_base.ob_base.ob_type != &PyCode_Type || units < 0 || units > most_copied_bytes) {
    return std::nullopt;
  }
  std::optional<std::string> name = copy_string(address_of(header.co_qualname));
  std::optional<std::string> file = copy_string(address_of(header.co_filename));
  const std::optional<std::string> line_table = copy_bytes(header.co_linetable);
  if (!name || !file || !line_table) return std::nullopt;
  CodeCopy copy;
  copy.name = std::move(*name);
  copy.file = std::move(*file);
  copy.first_line = header.co_firstlineno;
  copy.locals = header.co_nlocalsplus;
  copy.slots = header.co_nlocalsplus + header.co_stacksize;
  copy.identity_ = identity_of(header);
  copy.address_ = address;
  copy.instructions_ = address + offsetof(PyCodeObject, co_code_adaptive);
  copy.first_traceable_ = header._co_firsttraceable;
  copy.lines_ = parse_line_table(*line_table, copy.first_line);
  copy.lines_.resize(units, copy.first_line);
  copy.returns_ = find_returns(copy_range(copy.instructions_, 2 * units).value_or(""));
  // Once it is freed, other strings take the place of its own.
  const auto afterwards = copy_header<PyCodeObject>(address, PyCode_Type);
  if (!afterwards || !is_alive(*afterwards) || !copy.matches(*afterwards)) return std::nullopt;
  return copy;
}

bool CodeCopy::has_returned(const RawFrame& frame) const {
  return std::ranges::binary_search(returns_, unit_of(frame));
}

bool CodeCopy::holds(const RawFrame& frame) const {
  return unit_of(frame) >= -1 && unit_of(frame) < std::ssize(lines_);
}

int CodeCopy::line_of(const RawFrame& frame) const {
  return holds(frame) && unit_of(frame) >= 0 ? std::max(1, lines_[unit_of(frame)]) : first_line;
}

std::map<int, Operation> CodeCopy::read_operations() const {
  const auto header = copy_header<PyCodeObject>(address_, PyCode_Type);
  if (!header || !matches(*header)) return {};
  return find_operations({copy_range(instructions_, 2 * std::ssize(lines_)).value_or(""),
                          copy_bytes(header->co_exceptiontable).value_or(""),
                          (header->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0,
                          [&](int position) { return copy_name(header->co_names, position); },
                          [&](int position) { return copy_name(header->co_localsplusnames, position); }});
}

bool CodeCopy::is_inside_an_instruction(const RawFrame& frame) {
  if (operation_of(frame) != nullptr || !operations_) return false;
  const auto after = operations_->upper_bound(static_cast<int>(unit_of(frame)));
  return after != operations_->begin() &&
         unit_of(frame) < std::prev(after)->first + std::prev(after)->second.units;
}

const Operation* CodeCopy::operation_of(const RawFrame& frame) {
  if (!operations_) operations_ = read_operations();
  const auto found = operations_->find(static_cast<int>(unit_of(frame)));
  return found == operations_->end() ? nullptr : &found->second;
}

}  // namespace jitscope::python
