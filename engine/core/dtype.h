#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace jitscope {

enum class DType : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
  complex64,
  complex128
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  char kind;  ///< As in numpy.dtype.kind.
  int bytes;
};

inline constexpr std::array<DTypeInfo, 14> dtype_table{{
    {DType::boolean, "bool", 'b', 1},
    {DType::int8, "int8", 'i', 1},
    {DType::int16, "int16", 'i', 2},
    {DType::int32, "int32", 'i', 4},
    {DType::int64, "int64", 'i', 8},
    {DType::uint8, "uint8", 'u', 1},
    {DType::uint16, "uint16", 'u', 2},
    {DType::uint32, "uint32", 'u', 4},
    {DType::uint64, "uint64", 'u', 8},
    {DType::float16, "float16", 'f', 2},
    {DType::float32, "float32", 'f', 4},
    {DType::float64, "float64", 'f', 8},
    {DType::complex64, "complex64", 'c', 8},
    {DType::complex128, "complex128", 'c', 16},
}};

constexpr const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return info(dtype).name; }
constexpr int64_t item_bytes(DType dtype) { return info(dtype).bytes; }
constexpr bool is_float(DType dtype) { return info(dtype).kind == 'f'; }
constexpr bool is_complex(DType dtype) { return info(dtype).kind == 'c'; }
constexpr bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }
constexpr bool is_signed(DType dtype) { return info(dtype).kind == 'i'; }
constexpr bool is_unsigned(DType dtype) { return info(dtype).kind == 'u'; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }

/// The dtype of `.real`.
constexpr DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}
constexpr int64_t alignment_of(DType dtype) { return item_bytes(part_dtype(dtype)); }
/// Whether NumPy raises ComplexWarning for this cast.
constexpr bool discards_imaginary(DType from, DType to) {
  return is_complex(from) && !is_complex(to) && to != DType::boolean;
}

}  // namespace jitscope
