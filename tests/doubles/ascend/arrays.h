#pragma once

// How the double's operators read and write strided memory.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

namespace cann_double {

/// aclDataType, without bfloat16 and the complex types.
enum Type : int {  // NOLINT(performance-enum-size)
  f32 = 0,
  f16 = 1,
  i8 = 2,
  i32 = 3,
  u8 = 4,
  i16 = 6,
  u16 = 7,
  u32 = 8,
  i64 = 9,
  u64 = 10,
  f64 = 11,
  boolean = 12,
};

/// A set, with a bit for each.
using Types = unsigned;

template <class... Each>
constexpr Types set_of(Each... types) {
  return ((1U << types) | ...);
}
constexpr bool is_in(int type, Types types) { return type >= 0 && type < 32 && (types >> type & 1) != 0; }

inline constexpr Types floats = set_of(f16, f32, f64);
inline constexpr Types plain_integers = set_of(i8, u8, i16, i32, i64);
inline constexpr Types wide_unsigned = set_of(u16, u32, u64);
inline constexpr Types base_set = floats | plain_integers | set_of(boolean);
inline constexpr Types every_type = base_set | wide_unsigned;

#ifdef __aarch64__
using Half = __fp16;
#else
__extension__ using Half = _Float16;
#endif

/// Calls `visitor` with a zero of the C type.
template <class Visitor>
auto with_type(Type type, const Visitor& visitor) {
  switch (type) {
    case f16: return visitor(Half{});
    case f32: return visitor(float{});
    case f64: return visitor(double{});
    case i8: return visitor(int8_t{});
    case i16: return visitor(int16_t{});
    case i32: return visitor(int32_t{});
    case i64: return visitor(int64_t{});
    case u8: return visitor(uint8_t{});
    case u16: return visitor(uint16_t{});
    case u32: return visitor(uint32_t{});
    case u64: return visitor(uint64_t{});
    default: return visitor(bool{});
  }
}

inline int64_t bytes_of(Type type) {
  return with_type(type, [](auto item) { return static_cast<int64_t>(sizeof item); });
}

/// An integer wraps. A float beyond an integer's range saturates, which NumPy's cast does not.
template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return converted<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return static_cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    return std::isnan(value) ? 0
                             : static_cast<To>(std::clamp<long double>(value, Limits::min(), Limits::max()));
  } else {
    return static_cast<To>(value);
  }
}

using Shape = std::vector<int64_t>;

inline int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

/// A tensor, or a scalar, which has no base and holds its item itself.
struct Array {
  Type type = f32;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
  char* base = nullptr;
  mutable std::array<char, 8> item{};

  [[nodiscard]] bool is_scalar() const { return base == nullptr; }
  [[nodiscard]] char* first() const { return is_scalar() ? item.data() : base + offset * bytes_of(type); }
  bool operator==(const Array&) const = default;
};

/// Visits the items of an array, broadcast to a shape, in C order.
class Walk {
 public:
  Walk(const Array& array, const Shape& shape)
      : type_(array.type), place_(array.first()), shape_(shape), steps_(shape.size()), index_(shape.size()) {
    for (size_t back = 1; back <= array.shape.size(); ++back) {
      const size_t axis = array.shape.size() - back;
      if (array.shape[axis] > 1) steps_[shape.size() - back] = array.strides[axis] * bytes_of(type_);
    }
  }

  char* next() {
    char* const here = place_;
    for (size_t axis = shape_.size(); axis-- > 0;) {
      if (++index_[axis] < shape_[axis]) {
        place_ += steps_[axis];
        break;
      }
      place_ -= (shape_[axis] - 1) * steps_[axis];
      index_[axis] = 0;
    }
    return here;
  }

  template <class Number>
  void read(std::span<Number> numbers) {
    with_type(type_, [&](auto item) {
      for (Number& number : numbers) {
        std::memcpy(&item, next(), sizeof item);
        number = converted<Number>(item);
      }
    });
  }

  template <class Number>
  void write(std::span<Number> numbers) {
    with_type(type_, [&](auto item) {
      for (const Number number : numbers) {
        item = converted<decltype(item)>(number);
        std::memcpy(next(), &item, sizeof item);
      }
    });
  }

 private:
  Type type_;
  char* place_;
  Shape shape_;
  Shape steps_;
  Shape index_;
};

template <class Number>
std::vector<Number> read_all(const Array& array, const Shape& shape) {
  std::vector<Number> numbers(count_of(shape));
  Walk(array, shape).read<Number>(numbers);
  return numbers;
}

template <class Number>
void write_all(const Array& array, std::vector<Number> numbers) {
  Walk(array, array.shape).write<Number>(numbers);
}

}  // namespace cann_double
