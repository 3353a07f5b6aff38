#include "engine/python/routines/bit_source.h"

#include <dlfcn.h>

#include <array>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/python/api/imports.h"

namespace jitscope::python {
namespace {

const char* module_name_of(GeneratorClass kind) {
  return kind == GeneratorClass::generator ? "numpy.random._generator" : "numpy.random.mtrand";
}

/// Where in the object these bytes are, or 0.
size_t offset_of(py::handle object, const void* sought, size_t bytes) {
  const auto size = static_cast<size_t>(Py_TYPE(object.ptr())->tp_basicsize);
  for (size_t offset = sizeof(PyObject); offset + bytes <= size; offset += sizeof(void*)) {
    if (std::memcmp(reinterpret_cast<char*>(object.ptr()) + offset, sought, bytes) == 0) return offset;
  }
  return 0;
}

std::optional<SourceLayout> find_layout(GeneratorClass kind) {
  const py::object generator = scratch_generator(kind);
  const py::object capsule = generator.attr("_bit_generator").attr("capsule");
  const void* own = PyCapsule_GetPointer(capsule.ptr(), "BitGenerator");
  if (own == nullptr) throw py::error_already_set();
  SourceLayout layout{offset_of(generator, own, sizeof(BitGenerator))};
  if (layout.bits == 0) return std::nullopt;
  if (kind == GeneratorClass::generator) return layout;
  const char* copy = reinterpret_cast<char*>(generator.ptr()) + layout.bits;
  layout.spare = offset_of(generator, static_cast<const void*>(&copy), sizeof(void*));
  return layout.spare == 0 ? std::nullopt : std::optional(layout);
}

}  // namespace

std::optional<SourceLayout> SourceLayout::of(GeneratorClass kind) {
  static std::array<std::optional<SourceLayout>, 2> known;
  std::optional<SourceLayout>& layout = known[static_cast<size_t>(kind)];
  if (!layout) layout = find_layout(kind);
  return layout;
}

BitSource SourceLayout::in(PyObject* generator) const {
  char* const start = reinterpret_cast<char*>(generator);
  const BitSource source{reinterpret_cast<BitGenerator*>(start + bits),
                         spare == 0 ? nullptr : reinterpret_cast<BitSource::SpareNormal*>(start + spare)};
  if (source.bits->next_double == nullptr) throw UserError("this random generator was never initialised");
  return source;
}

py::handle class_object(GeneratorClass kind) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), module_name_of(kind));
  if (module == nullptr || !PyModule_Check(module)) return {};
  PyObject* found = PyDict_GetItemString(PyModule_GetDict(module),
                                         kind == GeneratorClass::generator ? "Generator" : "RandomState");
  // Nobody can replace the methods of a static class.
  const bool is_genuine =
      found != nullptr && PyType_Check(found) &&
      PyType_HasFeature(reinterpret_cast<PyTypeObject*>(found), Py_TPFLAGS_IMMUTABLETYPE) != 0;
  return is_genuine ? found : nullptr;
}

py::object scratch_generator(GeneratorClass kind) {
  return class_object(kind)(import_module("numpy.random._pcg64").attr("PCG64")(1));
}

void* distribution_function(const std::string& name) {
  static void* library = nullptr;
  if (library == nullptr) {
    const py::object file = import_module(module_name_of(GeneratorClass::generator)).attr("__file__");
    library = dlopen(PyBytes_AS_STRING(owned(PyUnicode_EncodeFSDefault(file.ptr())).ptr()),
                     RTLD_LAZY | RTLD_NOLOAD);
  }
  return library == nullptr ? nullptr : dlsym(library, name.c_str());
}

}  // namespace jitscope::python
