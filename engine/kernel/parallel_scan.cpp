#include "engine/kernel/parallel_scan.h"

#include <utility>

#include "engine/kernel/host_sizes.h"
#include "engine/kernel/spread.h"

namespace jitscope {
namespace {

constexpr int64_t stretch_items = 256;
/// Up to this length, one team is as fast as the launches that would share the work.
constexpr int64_t longest_lone_scan = 1000;

/// The scan's last loop runs along a row, and its others over the rows.
class Rows {
 public:
  Rows(const Statement& scan, std::vector<Buffer>& buffers)
      : scan_(scan),
        buffers_(buffers),
        dtype_(scan.result.dtype),
        rows_(scan.extents.begin(), scan.extents.end() - 1) {}

  /// Adds the running sums of `source` to the item before `destination`, and writes them there. The totals of
  /// the stretches are scanned first, straight into the last item of each, from which the next one starts.
  void scan(const Access& source, const Access& destination, const Size& length, int levels) {
    if (levels == 0 || (length.is_constant() && length.value() <= longest_lone_scan)) {
      return add_scan({length}, source, destination);
    }
    const Size stretches = HostSizes(scan_, buffers_, steps).quotient(length, stretch_items);
    const Access totals = new_rows(stretches);
    // Unlike 0.0, it leaves a sum of -0.0 as it is.
    const Operand nothing = Operand::of(Scalar::of(dtype_, -0.0), rows_.size() + 1);
    add({stretches}, Statement::Kind::map, {nothing}, totals).primitive = Primitive::copy;
    Access each_total = totals;
    each_total.strides.emplace_back(0);
    add_scan({stretches, stretch_items}, by_stretch(source), each_total);
    Access ends = moved(destination, stretch_items - 1);
    ends.strides.back() = ends.strides.back() * stretch_items;
    scan(totals, ends, stretches, levels - 1);
    add_scan({stretches, stretch_items - 1}, by_stretch(source), by_stretch(destination));
    const Size whole = stretches * stretch_items;
    if (whole != length) add_scan({length - whole}, moved(source, whole), moved(destination, whole));
  }

  std::vector<Statement> steps;

 private:
  static Access moved(Access access, const Size& items) {
    access.offset = access.offset + items * access.strides.back();
    return access;
  }

  static Access by_stretch(Access access) {
    access.strides.insert(access.strides.end() - 1, access.strides.back() * stretch_items);
    return access;
  }

  Access new_rows(const Size& length) {
    Sizes shape = rows_;
    shape.push_back(length);
    buffers_.push_back({Storage::temporary, product(shape) * item_bytes(dtype_)});
    return {static_cast<BufferId>(buffers_.size() - 1), dtype_, 0,
            dense_layout(shape, item_bytes(dtype_), c_order(shape.size())).strides};
  }

  void add_scan(const Sizes& inner, const Access& source, const Access& destination) {
    add(inner, Statement::Kind::in_order, {{.access = moved(destination, -1)}, {.access = source}},
        destination);
  }

  Statement& add(const Sizes& inner, Statement::Kind kind, std::vector<Operand> operands, Access result) {
    Statement& step = steps.emplace_back(scan_);
    step.kind = kind;
    step.extents = rows_;
    step.extents.insert(step.extents.end(), inner.begin(), inner.end());
    step.reduced.assign(step.extents.size(), false);
    step.operands = std::move(operands);
    step.result = std::move(result);
    return step;
  }

  const Statement& scan_;
  std::vector<Buffer>& buffers_;
  DType dtype_;
  Sizes rows_;
};

/// How many steps it takes in turn, and how many such ways there are.
std::pair<double, double> length_and_ways(const Statement& statement) {
  double length = 1;
  double ways = 1;
  for (size_t loop = 0; loop < statement.extents.size(); ++loop) {
    const bool is_serial =
        statement.kind == Statement::Kind::reduce ? statement.reduced[loop] : loop == scanned_loop(statement);
    (is_serial ? length : ways) *= static_cast<double>(statement.extents[loop].guess());
  }
  return {length, ways};
}

}  // namespace

bool is_mostly_serial(const Statement& statement) {
  constexpr double fewest_ways = 32;
  const auto [length, ways] = length_and_ways(statement);
  return length > longest_lone_scan && ways < fewest_ways;
}

bool may_scan_in_stretches(const Statement& scan) {
  // A float16 sum soon stops growing, so its order decides more than its last bits.
  const DType dtype = scan.result.dtype;
  return scan.kind == Statement::Kind::in_order && scan.primitive == Primitive::add && !is_complex(dtype) &&
         dtype != DType::float16;
}

std::vector<Statement> parallel_scan(const Statement& scan, std::vector<Buffer>& buffers) {
  constexpr double long_row = 16'384;
  constexpr double enough_rows = 2048;
  constexpr int levels = 2;
  if (!may_scan_in_stretches(scan)) return {};
  const auto [length, ways] = length_and_ways(scan);
  if (!is_mostly_serial(scan) && (length <= long_row || ways >= enough_rows)) return {};
  const Statement along_rows = with_loop_last(scan, scanned_loop(scan));
  Rows rows(along_rows, buffers);
  rows.scan(along_rows.operands[1].access, along_rows.result, along_rows.extents.back(), levels);
  return std::move(rows.steps);
}

}  // namespace jitscope
