#include "engine/python/capture/numpy/foresight.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "engine/python/execution/call_context.h"
#include "engine/python/execution/float_errors.h"

namespace jitscope::python {
namespace {

/// With more items than this, a trial has small extents stand in for the long ones.
constexpr int64_t most_items_tried = 4096;
constexpr int64_t longest_kept_extent = 8;
constexpr std::array<int64_t, 4> stand_ins{11, 13, 17, 19};
/// By these they grow in a second trial. None is half or twice another, so a result's growth names its cause.
constexpr std::array<int64_t, 4> growths{2, 6, 14, 30};

void write_number(DType dtype, double number, char* item) {
  const Scalar scalar = Scalar::of(dtype, number);
  const std::array bits{scalar.bits, scalar.high_bits};
  std::memcpy(item, bits.data(), item_bytes(dtype));
}

/// Items that most functions take: they rise, serve as indices and probabilities, and make a square matrix
/// positive definite.
std::vector<uint64_t> sample_items(DType dtype, const std::vector<int64_t>& shape, int64_t count) {
  const int64_t bytes = item_bytes(dtype);
  const bool is_square = shape.size() > 1 && shape.back() == shape[shape.size() - 2];
  std::vector<uint64_t> memory(count * 2 + 2);
  for (int64_t index = 0; index < count; ++index) {
    const bool is_on_diagonal = is_square && index / shape.back() % shape.back() == index % shape.back();
    double number = (is_square ? is_on_diagonal : index > 0) ? 1 : 0;
    if (is_inexact(dtype)) {
      number = static_cast<double>(index + 1) / static_cast<double>(count + 1) +
               (is_on_diagonal ? static_cast<double>(shape.back()) : 0);
    }
    write_number(dtype, number, reinterpret_cast<char*>(memory.data()) + index * bytes);
  }
  return memory;
}

class Trials {
 public:
  Trials(Tracer& tracer, const Invocation& invocation, const Values& operands)
      : tracer_(tracer), builder_(tracer.builder), invocation_(invocation), operands_(operands) {
    Size items;
    for (const ValueId operand : operands) items = items + product(builder_.shape(operand));
    const bool is_small = items.is_constant() && items.value() <= most_items_tried;
    for (const ValueId operand : operands) {
      for (const Size& extent : builder_.shape(operand)) {
        const bool is_kept = extent.is_constant() && (is_small || extent.value() <= longest_kept_extent);
        if (!is_kept && std::ranges::count(replaced_, extent) == 0) replaced_.push_back(extent);
      }
    }
    // Some results are as long as the longer operand.
    std::ranges::stable_sort(replaced_, {}, &Size::magnitude);
  }

  std::optional<Foresight> run() {
    if (replaced_.size() > stand_ins.size()) return std::nullopt;
    std::optional<Foresight> found = run_once(false, 0);
    if (!found && equate_unknown_extents()) found = run_once(false, 0);
    if (!found) return std::nullopt;
    const Foresight first = *found;
    if (!replaced_.empty() && !compare(*found, first, run_once(true, 0), true)) return std::nullopt;
    if (std::ranges::any_of(operands_, [&](ValueId each) { return is_integer_scalar(each); })) {
      std::optional<Foresight> other = run_once(false, 1);
      if (!other) other = run_once(false, -1);
      if (other && !compare(*found, first, other, false)) return std::nullopt;
    }
    return found;
  }

 private:
  [[nodiscard]] bool is_integer_scalar(ValueId id) const {
    return builder_.rank(id) == 0 && is_integer(builder_.dtype(id));
  }

  /// The function may need lengths to be equal that only the run shows to be so.
  bool equate_unknown_extents() {
    std::optional<Size> model;
    for (const ValueId operand : operands_) {
      for (const Size& extent : builder_.shape(operand)) {
        if (!model || (extent.is_constant() && (!model->is_constant() || extent.value() > model->value()))) {
          model = extent;
        }
      }
    }
    unknown_extents_equal_ = model;
    return std::erase_if(replaced_, [&](const Size& each) { return !each.is_constant() && each != model; }) >
           0;
  }

  [[nodiscard]] int64_t extent_in_trial(Size extent, bool has_grown) const {
    if (!extent.is_constant()) extent = unknown_extents_equal_.value_or(extent);
    const auto position = static_cast<size_t>(std::ranges::find(replaced_, extent) - replaced_.begin());
    if (position == replaced_.size()) return extent.value();
    return stand_ins[position] + (has_grown ? growths[position] : 0);
  }

  std::optional<Foresight> run_once(bool has_grown, int64_t integer_change) {
    std::vector<Value> values;
    std::vector<std::vector<uint64_t>> buffers;
    std::vector<char*> memory;
    for (const ValueId operand : operands_) {
      const DType dtype = builder_.dtype(operand);
      Sizes shape;
      for (const Size& extent : builder_.shape(operand)) {
        shape.emplace_back(extent_in_trial(extent, has_grown));
      }
      values.push_back(
          {dtype,
           dense_layout(shape, item_bytes(dtype), order_like(builder_.layout(operand), item_bytes(dtype))),
           static_cast<ValueId>(values.size())});
      memory.push_back(reinterpret_cast<char*>(
          buffers.emplace_back(sample_items(dtype, values_of(shape), product(shape).value())).data()));
      if (is_integer_scalar(operand)) {
        write_number(dtype, static_cast<double>(1 + integer_change), memory.back());
      }
    }
    LockHolder interpreter(true);
    CallContext context(tracer_.slots(), interpreter);
    const QuietErrorState quiet("ignore");
    const py::object result = invocation_.make({values, memory.data(), &context});
    return result ? describe(result) : std::nullopt;
  }

  static std::optional<Foresight> describe(const py::object& result) {
    Foresight found;
    if (result.is_none()) return found;
    if (PyTuple_Check(result.ptr()) || PyList_CheckExact(result.ptr())) found.sequence = py::type::of(result);
    const py::tuple items = found.sequence ? py::tuple(result) : py::make_tuple(result);
    std::set<PyObject*> owners;
    for (const py::handle item : items) {
      const std::optional<ResultType> type = ResultType::of(item.ptr());
      if (!type) return std::nullopt;
      Foresight::Result& own = found.results.emplace_back(Foresight::Result{*type});
      if (type->kind != ResultType::Kind::array) continue;
      PyArrayObject* array = as_array(item);
      own.shape.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
      own.is_view = PyArray_BASE(array) != nullptr;
      if (!owners.insert(own.is_view ? PyArray_BASE(array) : item.ptr()).second) return std::nullopt;
    }
    return found;
  }

  /// Puts into `found` what the difference between two trials says of each extent.
  bool compare(Foresight& found, const Foresight& first, const std::optional<Foresight>& second,
               bool has_grown) const {
    if (!second || second->results.size() != first.results.size()) return false;
    for (size_t position = 0; position < first.results.size(); ++position) {
      const Foresight::Result& before = first.results[position];
      const Foresight::Result& after = second->results[position];
      if (before.type.kind != after.type.kind || before.type.dtype != after.type.dtype ||
          before.shape.size() != after.shape.size()) {
        return false;
      }
      for (size_t axis = 0; axis < before.shape.size(); ++axis) {
        const int64_t extent = before.shape[axis].value().value();
        const int64_t growth = after.shape[axis].value().value() - extent;
        if (growth == 0) continue;
        const auto cause = static_cast<size_t>(std::ranges::find(growths, growth) - growths.begin());
        std::optional<Size>& foreseen = found.results[position].shape[axis];
        foreseen.reset();
        if (!has_grown || cause >= replaced_.size()) continue;
        const Size linear = replaced_[cause] + (extent - stand_ins[cause]);
        if (builder_.bounds(linear).low >= 0) foreseen = linear;
      }
    }
    return true;
  }

  Tracer& tracer_;
  const Builder& builder_;
  const Invocation& invocation_;
  const Values& operands_;
  /// The extents that `stand_ins` stand for.
  Sizes replaced_;
  std::optional<Size> unknown_extents_equal_;
};

}  // namespace

std::optional<Foresight> foresee(Tracer& tracer, const Invocation& invocation, const Values& operands,
                                 bool counts_items) {
  std::optional<Foresight> found = Trials(tracer, invocation, operands).run();
  if (!found || !counts_items || operands.empty()) return found;
  for (Foresight::Result& result : found->results) {
    if (!result.shape.empty()) result.shape[0].reset();
  }
  return found;
}

}  // namespace jitscope::python
