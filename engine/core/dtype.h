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
  float32,
  float64
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  char kind;  ///< As in numpy.dtype.kind.
  int bytes;
};

inline constexpr std::array<DTypeInfo, 11> dtype_table{{
    {DType::boolean, "bool", 'b', 1},
    {DType::int8, "int8", 'i', 1},
    {DType::int16, "int16", 'i', 2},
    {DType::int32, "int32", 'i', 4},
    {DType::int64, "int64", 'i', 8},
    {DType::uint8, "uint8", 'u', 1},
    {DType::uint16, "uint16", 'u', 2},
    {DType::uint32, "uint32", 'u', 4},
    {DType::uint64, "uint64", 'u', 8},
    {DType::float32, "float32", 'f', 4},
    {DType::float64, "float64", 'f', 8},
}};

constexpr const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return info(dtype).name; }
constexpr int64_t item_bytes(DType dtype) { return info(dtype).bytes; }
constexpr bool is_float(DType dtype) { return info(dtype).kind == 'f'; }
constexpr bool is_signed(DType dtype) { return info(dtype).kind == 'i'; }
constexpr bool is_unsigned(DType dtype) { return info(dtype).kind == 'u'; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }

}  // namespace jitscope
