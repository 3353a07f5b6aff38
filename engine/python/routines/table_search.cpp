#include "engine/python/routines/table_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "engine/python/execution/call_context.h"
#include "engine/python/routines/sharing.h"

namespace jitscope::python {
namespace {

constexpr int64_t keys_per_block = 64;
constexpr double ns_per_key = 6;

/// False at a NaN.
template <class Item, class Order>
bool is_in_order(std::span<const Item> table, Order order) {
  bool holds = table.empty() || order(table[0], table[0]);
  for (size_t next = 1; next < table.size(); ++next) holds &= order(table[next - 1], table[next]);
  return holds;
}

/// A key that is NaN comes after everything.
template <bool is_right, class Item>
bool comes_before(Item item, Item key) {
  return is_right ? !(item > key) : !(item >= key);
}

/// Searches for several keys in step and without a branch, so that the processor overlaps their loads.
template <bool is_right, int64_t lanes, class Item>
void bisect(const Item* table, int64_t first, int64_t length, const Item* keys, int64_t* found) {
  std::array<int64_t, lanes> starts;
  starts.fill(first);
  for (; length > 1; length -= length / 2) {
    const int64_t half = length / 2;
#pragma GCC unroll 8
    for (int64_t lane = 0; lane < lanes; ++lane) {
      starts[lane] +=
          half & -static_cast<int64_t>(comes_before<is_right>(table[starts[lane] + half - 1], keys[lane]));
    }
  }
  for (int64_t lane = 0; lane < lanes; ++lane) {
    found[lane] =
        starts[lane] + (length > 0 && comes_before<is_right>(table[starts[lane]], keys[lane]) ? 1 : 0);
  }
}

template <bool is_right, class Item>
void search_block(std::span<const Item> table, std::span<const Item> keys, int64_t* found) {
  constexpr int64_t lanes = 8;
  std::array<int64_t, 2> span{0, std::ssize(table)};
  // Keys that rise, as on a grid, lie in a short part of a long table.
  if (keys.size() > lanes && is_in_order(keys, std::less_equal<>())) {
    const std::array ends{keys.front(), keys.back()};
    bisect<is_right, 2>(table.data(), 0, std::ssize(table), ends.data(), span.data());
  }
  int64_t next = 0;
  for (; next + lanes <= std::ssize(keys); next += lanes) {
    bisect<is_right, lanes>(table.data(), span[0], span[1] - span[0], &keys[next], found + next);
  }
  for (; next < std::ssize(keys); ++next) {
    bisect<is_right, 1>(table.data(), span[0], span[1] - span[0], &keys[next], found + next);
  }
}

template <class Item>
std::span<const Item> items_of(const RoutineCall& call, size_t operand) {
  return {&call.item<Item>(operand), static_cast<size_t>(call.count(operand))};
}

/// The keys are the second operand.
class TableRoutine : public Routine {
 public:
  explicit TableRoutine(std::string its_name) : Routine(std::move(its_name), Effect::none) {}

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const final {
    return static_cast<double>(call.count(0)) + ns_per_key * static_cast<double>(call.count(1));
  }

 protected:
  /// Calls `work(first, count)` for each block of keys.
  template <class Work>
  void for_each_block(const RoutineCall& call, const Work& work) const {
    const double all_ns = estimated_ns(call);
    if (all_ns >= long_routine_ns) CallContext::of(call).interpreter.step_aside();
    share_items(call, call.count(1), keys_per_block, all_ns, [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += keys_per_block) work(begin, std::min(keys_per_block, end - begin));
    });
  }
};

template <class Item>
class SortedSearch final : public TableRoutine {
 public:
  SortedSearch(std::string its_name, Search search) : TableRoutine(std::move(its_name)), search_(search) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    std::span<const Item> table = items_of<Item>(call, 0);
    std::vector<Item> reversed;
    if (!is_in_order(table, std::less_equal<>())) {
      if (!search_.table_may_fall || !is_in_order(table, std::greater_equal<>())) return false;
      reversed.assign(table.rbegin(), table.rend());
      table = reversed;
    }
    const std::span<const Item> keys = items_of<Item>(call, 1);
    int64_t* const positions = &call.item<int64_t>(2);
    for_each_block(call, [&](int64_t first, int64_t count) {
      const auto search = search_.is_right ? search_block<true, Item> : search_block<false, Item>;
      search(table, keys.subspan(first, count), positions + first);
      if (reversed.empty()) return;
      for (int64_t& position : std::span(positions + first, count)) position = std::ssize(table) - position;
    });
    return true;
  }

 private:
  Search search_;
};

class Interpolation final : public TableRoutine {
 public:
  Interpolation() : TableRoutine("numpy.interp") {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    const std::span<const double> xs = items_of<double>(call, 0);
    const std::span<const double> keys = items_of<double>(call, 1);
    const std::span<const double> ys = items_of<double>(call, 2);
    if (xs.size() < 2 || ys.size() != xs.size() || !is_in_order(xs, std::less_equal<>())) return false;
    const double left = call.item<double>(3);
    const double right = call.item<double>(4);
    double* const results = &call.item<double>(5);
    const auto value_at = [&](double x, int64_t after) {
      if (after == 0) return left;
      if (after < std::ssize(xs)) return interpolate_between(&xs[after - 1], &ys[after - 1], x);
      if (std::isnan(x)) return x;
      return x > xs.back() ? right : ys.back();
    };
    for_each_block(call, [&](int64_t first, int64_t count) {
      std::array<int64_t, keys_per_block> positions;
      search_block<true>(xs, keys.subspan(first, count), positions.data());
      for (int64_t key = 0; key < count; ++key) {
        results[first + key] = value_at(keys[first + key], positions[key]);
      }
    });
    return true;
  }
};

}  // namespace

double interpolate_between(const double* xs, const double* ys, double x) {
  if (x == xs[0]) return ys[0];
  const double slope = (ys[1] - ys[0]) / (xs[1] - xs[0]);
  // Next to an infinity, the other end may still give a number.
  for (const int end : {0, 1}) {
    if (const double y = slope * (x - xs[end]) + ys[end]; !std::isnan(y)) return y;
  }
  return ys[0] == ys[1] ? ys[0] : std::nan("");
}

std::shared_ptr<const Routine> sorted_search(std::string name, DType dtype, Search search) {
  if (dtype == DType::int64) return std::make_shared<SortedSearch<int64_t>>(std::move(name), search);
  return std::make_shared<SortedSearch<double>>(std::move(name), search);
}

std::shared_ptr<const Routine> interpolation() { return std::make_shared<Interpolation>(); }

}  // namespace jitscope::python
