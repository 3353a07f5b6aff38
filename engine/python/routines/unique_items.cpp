#include "engine/python/routines/unique_items.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "engine/python/api/numpy_api.h"
#include "engine/python/routines/sharing.h"

namespace jitscope::python {
namespace {

template <class Item>
class UniqueItems final : public Routine {
 public:
  explicit UniqueItems(PyArray_SortFunc* sort) : Routine("numpy.unique", Effect::none), sort_(sort) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    const std::span<const Item> given(&call.item<Item>(0), call.count(0));
    if constexpr (std::is_floating_point_v<Item>) {
      if (std::ranges::any_of(
              given, [](Item each) { return std::isnan(each) || (each == 0 && std::signbit(each)); })) {
        return false;
      }
    }
    if (estimated_ns(call) >= long_routine_ns) CallContext::of(call).interpreter.step_aside();
    Found found{&call.item<Item>(1), &call.item<int64_t>(2)};
    if (!count_labels(given, found)) {
      std::ranges::copy(given, found.values);
      if (sort_(found.values, std::ssize(given), nullptr) != 0) return false;
      for (const Item each : std::span(found.values, given.size())) {
        if (found.count == 0 || each != found.values[found.count - 1]) found.add(each, 0);
        ++found.counts[found.count - 1];
      }
    }
    call.item<int64_t>(3) = found.count;
    return true;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    constexpr double ns_per_item = 5;
    return ns_per_item * static_cast<double>(call.count(0));
  }

 private:
  struct Found {
    Item* values = nullptr;
    int64_t* counts = nullptr;
    int64_t count = 0;

    void add(Item value, int64_t times) {
      values[count] = value;
      counts[count++] = times;
    }
  };

  /// The labels of classes are small whole numbers, and need no sort. False for anything else.
  static bool count_labels(std::span<const Item> given, Found& found) {
    constexpr int labels = 64;
    // In turns, so that equal neighbours do not wait for each other's store.
    std::array<std::array<uint32_t, labels>, 2> tallies{};
    if (given.size() > UINT32_MAX) return false;
    for (size_t next = 0; next < given.size(); ++next) {
      const auto each = static_cast<double>(given[next]);
      if (each < 0 || each >= labels || each != static_cast<int>(each)) return false;
      ++tallies[next % 2][static_cast<int>(each)];
    }
    for (int label = 0; label < labels; ++label) {
      const int64_t times = int64_t{tallies[0][label]} + tallies[1][label];
      if (times > 0) found.add(static_cast<Item>(label), times);
    }
    return true;
  }

  PyArray_SortFunc* sort_;
};

}  // namespace

std::shared_ptr<const Routine> unique_items(DType dtype) {
  const py::object descriptor = descriptor_of(dtype);
  PyArray_SortFunc* sort =
      PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()))->sort[NPY_QUICKSORT];
  if (sort == nullptr) return nullptr;
  if (dtype == DType::int64) return std::make_shared<UniqueItems<int64_t>>(sort);
  return std::make_shared<UniqueItems<double>>(sort);
}

}  // namespace jitscope::python
