#pragma once

#include <Python.h>

#include <string_view>

namespace jitscope::python {

/// Only the codecs may ask.
inline constexpr int minor_version = PY_MINOR_VERSION;

/// What a `for` keeps on the stack. From 3.15 a null lies above its iterator. CPython may put a sequence and
/// an index in their place, which RunningFrame turns back.
inline constexpr int loop_slots = minor_version >= 15 ? 2 : 1;

/// Whether a generator expression is handed its iterable, and not an iterator.
inline constexpr bool generator_takes_iterable = minor_version >= 15;

/// Of the loop at whose head that stack stands.
template <class Stack>
auto& iterator_in(Stack& stack) {
  return stack[stack.size() - loop_slots];
}

/// What `lazy import` binds. CPython puts the real object in its place when the name is first read.
inline bool is_lazy_import(PyObject* object) {
  return minor_version >= 15 && std::string_view(Py_TYPE(object)->tp_name) == "lazy_import";
}

}  // namespace jitscope::python
