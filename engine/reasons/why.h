#pragma once

#include <algorithm>
#include <array>

#include "engine/reasons/reason.h"

namespace jitscope {

enum class Why : uint16_t {
#define REASON(code, ...) code,
#include "engine/reasons/table.def"
#undef REASON
};

struct ReasonRow {
  std::string_view name;
  std::string_view wording;
  std::string_view remedy;
};

/// By code.
inline constexpr auto reason_table = std::to_array<ReasonRow>({
#define REASON(code, ...) {#code, __VA_ARGS__},
#include "engine/reasons/table.def"
#undef REASON
});

constexpr const ReasonRow& row_of(Why code) { return reason_table[static_cast<size_t>(code)]; }

template <size_t count>
consteval WhyWith<count>::WhyWith(Why given) : code(given) {
  if (std::ranges::count(row_of(given).wording, '{') != count) {
    throw std::logic_error("the arguments do not fit the wording");
  }
}

}  // namespace jitscope
