#include "engine/python/dispatch/cell_source.h"

#include <set>
#include <string_view>

#include "engine/python/api/numpy_api.h"
#include "engine/records/source_locations.h"

namespace jitscope::python {

void offer_cell_source(const std::string& file) {
  const py::error_scope keeps_the_exception;
  // Shells put each cell where tracebacks look, as a size, no date, the lines and a name.
  PyObject* linecache = PyDict_GetItemString(PyImport_GetModuleDict(), "linecache");
  if (linecache == nullptr || !PyModule_Check(linecache)) return;
  PyObject* cache = PyDict_GetItemString(PyModule_GetDict(linecache), "cache");
  PyObject* cell = cache == nullptr ? nullptr : PyDict_GetItemString(cache, file.c_str());
  if (cell == nullptr || !PyTuple_Check(cell) || PyTuple_GET_SIZE(cell) != 4 ||
      PyTuple_GET_ITEM(cell, 1) != Py_None || !PyList_Check(PyTuple_GET_ITEM(cell, 2))) {
    return;
  }
  std::string text;
  for (const py::handle line : py::reinterpret_borrow<py::list>(PyTuple_GET_ITEM(cell, 2))) {
    if (PyUnicode_Check(line.ptr())) text += to_utf8(line);
  }
  note_source_location(file, {.text = std::move(text)});
}

void offer_cell_sources(const std::vector<GuardNote>& notes) {
  std::set<std::string_view> files;
  for (const GuardNote& note : notes) {
    if (files.insert(note.file).second) offer_cell_source(note.file);
  }
}

}  // namespace jitscope::python
