#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Works out sizes that are no polynomials: now if their terms are known, and otherwise in steps for the
/// host.
class HostSizes {
 public:
  /// The steps go to `steps`, and belong to the op of `cause`.
  HostSizes(const Statement& cause, std::vector<Buffer>& buffers, std::vector<Statement>& steps)
      : site_(cause.site), origin_(cause.origin), buffers_(buffers), steps_(steps) {}

  /// The divisor is above 0.
  Size quotient(const Size& dividend, const Size& divisor) {
    if (dividend.is_constant() && divisor.is_constant()) return dividend.value() / divisor.value();
    return step(Primitive::divide, dividend, divisor);
  }
  Size smaller(const Size& left, const Size& right) {
    if (left.is_constant() && right.is_constant()) return std::min(left, right);
    return step(Primitive::minimum, left, right);
  }
  Size larger(const Size& left, const Size& right) {
    if (left.is_constant() && right.is_constant()) return std::max(left, right);
    return step(Primitive::maximum, left, right);
  }

 private:
  Size step(Primitive primitive, const Size& left, const Size& right) {
    const auto result = static_cast<BufferId>(buffers_.size());
    buffers_.push_back(
        {.storage = Storage::lasting, .bytes = item_bytes(DType::int64), .fits_register = true});
    steps_.push_back({.primitive = primitive,
                      .operands = {{Operand::Kind::position, {0, DType::int64, left}},
                                   {Operand::Kind::position, {0, DType::int64, right}}},
                      .result = {result, DType::int64},
                      .site = site_,
                      .origin = origin_});
    return Size::symbol(result);
  }

  SiteId site_;
  BufferId origin_;
  std::vector<Buffer>& buffers_;
  std::vector<Statement>& steps_;
};

}  // namespace jitscope
