#pragma once

#include <cstdint>
#include <optional>

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

enum class GeneratorClass : uint8_t { generator, random_state };

/// `bitgen_t` of NumPy's C API.
struct BitGenerator {
  void* state;
  uint64_t (*next_uint64)(void*);
  uint32_t (*next_uint32)(void*);
  double (*next_double)(void*);
  uint64_t (*next_raw)(void*);
};

/// What a Generator or a RandomState holds for its draws.
struct BitSource {
  /// RandomState makes normal numbers in pairs.
  struct SpareNormal {
    BitGenerator* bits;
    int is_there;
    double value;
  };

  BitGenerator* bits = nullptr;
  SpareNormal* spare = nullptr;

  [[nodiscard]] double uniform() const { return bits->next_double(bits->state); }
};

/// Where the objects of a class keep that, which is found by looking at one.
struct SourceLayout {
  size_t bits = 0;
  size_t spare = 0;

  /// Nothing if this NumPy's objects are not recognised.
  static std::optional<SourceLayout> of(GeneratorClass kind);
  [[nodiscard]] BitSource in(PyObject* generator) const;
};

/// Null until the program has imported `numpy.random`.
py::handle class_object(GeneratorClass kind);
/// Always in the same state, and unknown to the program.
py::object scratch_generator(GeneratorClass kind);
/// One of the C functions that NumPy exports for its distributions, or null.
void* distribution_function(const std::string& name);

}  // namespace jitscope::python
