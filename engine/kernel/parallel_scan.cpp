#include "engine/kernel/parallel_scan.h"

#include <algorithm>

#include "engine/kernel/spread.h"

namespace jitscope {
namespace {

constexpr int64_t least_stretch = 32;
constexpr int64_t most_stretches = 16'384;

/// A row for each of the scan's other iterations. `strides` has theirs, and then the one along a row.
class Rows {
 public:
  Rows(const Statement& scan, std::vector<Buffer>& buffers)
      : scan_(scan),
        buffers_(buffers),
        dtype_(scan.result.dtype),
        rows_(scan.extents.begin(), scan.extents.end() - 1) {}

  /// Writes `start` plus the running sums of `source` to `destination`.
  void scan(const Access& source, const Access& destination, const Size& length, const Operand& start) {
    const int64_t stretches = length.is_constant()
                                  ? std::clamp<int64_t>(length.value() / least_stretch, 1, most_stretches)
                                  : most_stretches;
    const Size each =
        length.is_constant() ? Size((length.value() + stretches - 1) / stretches) : share_of(length);
    const Access sums = new_rows(each * stretches);
    if (each * stretches != length) add({each * stretches}, Primitive::copy, {nothing()}, sums);
    add({length}, Primitive::copy, {{.access = source}}, sums);
    const Access by_stretch = split(sums, each);
    add({stretches, each - 1}, Primitive::add, {{.access = by_stretch}, {.access = moved(by_stretch, 1)}},
        moved(by_stretch, 1), Statement::Kind::in_order);
    if (stretches > 1) {
      const Access before = new_rows(stretches);
      Access totals = moved(sums, each - 1);
      totals.strides.back() = each * item_bytes(dtype_);
      add({1}, Primitive::copy, {nothing()}, before);
      scan(totals, moved(before, 1), stretches - 1, nothing());
      Access offsets = before;
      offsets.strides.emplace_back(0);
      add({stretches, each}, Primitive::add, {{.access = offsets}, {.access = by_stretch}}, by_stretch);
    }
    add({length}, Primitive::add, {start, {.access = sums}}, destination);
  }

  std::vector<Statement> steps;

 private:
  /// Unlike 0.0, it leaves a sum of -0.0 as it is.
  [[nodiscard]] Operand nothing() const { return Operand::of(Scalar::of(dtype_, -0.0), rows_.size() + 1); }

  [[nodiscard]] Access moved(Access access, const Size& items) const {
    access.offset = access.offset + items * item_bytes(dtype_);
    return access;
  }

  static Access split(Access access, const Size& each) {
    access.strides.insert(access.strides.end() - 1, access.strides.back() * each);
    return access;
  }

  Access new_rows(const Size& length) {
    Sizes shape = rows_;
    shape.push_back(length);
    buffers_.push_back({Storage::temporary, product(shape) * item_bytes(dtype_)});
    return {static_cast<BufferId>(buffers_.size() - 1), dtype_, 0,
            dense_layout(shape, item_bytes(dtype_), c_order(shape.size())).strides};
  }

  /// At least 1.
  Size share_of(const Size& length) {
    const auto share = static_cast<BufferId>(buffers_.size());
    buffers_.push_back({Storage::lasting, item_bytes(DType::int64), true});
    steps.push_back({.primitive = Primitive::divide,
                     .operands = {{Operand::Kind::position, {0, DType::int64, length + most_stretches}},
                                  Operand::of(Scalar::of(DType::int64, most_stretches), 0)},
                     .result = {share, DType::int64},
                     .site = scan_.site,
                     .origin = scan_.origin});
    return Size::symbol(share);
  }

  void add(const Sizes& inner, Primitive primitive, std::vector<Operand> operands, Access result,
           Statement::Kind kind = Statement::Kind::map) {
    Statement& step = steps.emplace_back(scan_);
    step.kind = kind;
    step.extents = rows_;
    step.extents.insert(step.extents.end(), inner.begin(), inner.end());
    step.reduced.assign(step.extents.size(), false);
    step.primitive = primitive;
    step.operands = std::move(operands);
    step.result = std::move(result);
  }

  const Statement& scan_;
  std::vector<Buffer>& buffers_;
  DType dtype_;
  Sizes rows_;
};

}  // namespace

bool is_mostly_serial(const Statement& statement) {
  constexpr double longest_way = 1000;
  constexpr double fewest_threads = 32;
  double way = 1;
  double threads = 1;
  for (size_t loop = 0; loop < statement.extents.size(); ++loop) {
    const bool is_serial =
        statement.kind == Statement::Kind::reduce ? statement.reduced[loop] : loop == scanned_loop(statement);
    (is_serial ? way : threads) *= static_cast<double>(statement.extents[loop].guess());
  }
  return way > longest_way && threads < fewest_threads;
}

std::vector<Statement> parallel_scan(const Statement& scan, std::vector<Buffer>& buffers) {
  const DType dtype = scan.result.dtype;
  // A float16 sum soon stops growing, so its order decides more than its last bits.
  if (scan.kind != Statement::Kind::in_order || scan.primitive != Primitive::add || is_complex(dtype) ||
      dtype == DType::float16 || !is_mostly_serial(scan)) {
    return {};
  }
  const Statement along_rows = with_loop_last(scan, scanned_loop(scan));
  Operand first = along_rows.operands[0];
  first.access.strides.back() = 0;
  Rows rows(along_rows, buffers);
  rows.scan(along_rows.operands[1].access, along_rows.result, along_rows.extents.back(), first);
  return std::move(rows.steps);
}

}  // namespace jitscope
