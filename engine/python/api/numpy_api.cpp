#define JITSCOPE_DEFINES_NUMPY_API
#include "engine/python/api/numpy_api.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "engine/core/errors.h"
#include "engine/python/api/free_threading.h"
#include "engine/python/api/imports.h"
#include "engine/reasons/why.h"
#include "engine/runtime/device/device_pool.h"

namespace jitscope::python {
namespace {

constexpr std::array<int, dtype_table.size()> type_numbers{
    NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,   NPY_UINT8,     NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

/// Compiled code repeats NumPy's rules, down to the order of a sum, and any release may change some.
constexpr std::pair newest_known_numpy(2, 6);

// Not a function's static: importing lets other threads run, and they could deadlock on its guard.
NumPy& loaded = *new NumPy;

}  // namespace

const NumPy& numpy() {
  if (loaded.core) return loaded;
  const py::handle module = import_module("numpy").release();
  if (_import_array() < 0 || _import_umath() < 0) throw py::error_already_set();
  const py::sequence numbers = import_module("numpy.version").attr("version").attr("split")(".");
  const std::pair release(py::int_(numbers[0]).cast<int>(), py::int_(numbers[1]).cast<int>());
  NumPy found{module, import_module("numpy._core._multiarray_umath").release(),
              fmt::format("{}.{}", release.first, release.second), release > newest_known_numpy};
  const char* trusted = std::getenv("JITSCOPE_TRUST_NUMPY");
  found.is_trusted = !found.is_newer_than_known || (trusted != nullptr && trusted == found.release);
  return loaded = std::move(found);
}

void require_support() {
  if (is_free_threaded) throw Unsupported(Why::free_threaded);
  if (!numpy().is_trusted) throw Unsupported(Why::unknown_numpy, numpy().release);
}

bool is_numpy_imported() {
  return loaded.core || PyDict_GetItemString(PyImport_GetModuleDict(), "numpy") != nullptr;
}

PyDataMemAllocator* default_allocator() {
  if (PyDict_GetItemString(PyImport_GetModuleDict(), "numpy._core._multiarray_umath") == nullptr) {
    return nullptr;
  }
  void* handler =
      _import_array() < 0 ? nullptr : PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
  if (handler != nullptr) return &static_cast<PyDataMem_Handler*>(handler)->allocator;
  PyErr_Clear();
  return nullptr;
}

std::optional<DType> dtype_from_number(int type_number) {
  static constexpr auto by_number = [] {
    std::array<std::optional<DType>, NPY_NTYPES_LEGACY> table{};
    for (const DTypeInfo& each : dtype_table) {
      table[type_numbers[static_cast<size_t>(each.dtype)]] = each.dtype;
    }
    return table;
  }();
  return type_number >= 0 && type_number < NPY_NTYPES_LEGACY ? by_number[type_number] : std::nullopt;
}

int type_number_of(DType dtype) { return type_numbers[static_cast<size_t>(dtype)]; }

py::object descriptor_of(DType dtype) {
  return owned(reinterpret_cast<PyObject*>(PyArray_DescrFromType(type_number_of(dtype))));
}

DType dtype_of_descriptor(py::handle descriptor) {
  const auto* raw = reinterpret_cast<PyArray_Descr*>(descriptor.ptr());
  const std::optional<DType> dtype = dtype_from_number(raw->type_num);
  if (dtype && PyArray_ISNBO(raw->byteorder) && PyDataType_METADATA(raw) == nullptr) return *dtype;
  throw Unsupported(dtype ? Reason(Why::unusual_dtype, raw->typeobj->tp_name)
                          : Reason(Why::dtype, raw->typeobj->tp_name));
}

bool is_limits_class(PyObject* object) {
  if (!PyType_Check(object)) return false;
  const char* name = reinterpret_cast<PyTypeObject*>(object)->tp_name;
  if (std::string_view(name) != "finfo" && std::string_view(name) != "iinfo") return false;
  return import_module("numpy._core.getlimits").attr(name).ptr() == object;
}

py::object owned(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

PyObject* set_python_error() {
  try {
    throw;
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const OutOfDeviceMemory& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const UserError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "jitscope: %s", error.what());
  }
  return nullptr;
}

std::string to_utf8(py::handle string) {
  return owned(PyUnicode_AsEncodedString(string.ptr(), "utf-8", "backslashreplace")).cast<std::string>();
}

}  // namespace jitscope::python
