#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "engine/records/function_stats.h"
#include "storage/analysis/time_use.h"

namespace jitscope::storage {

/// The sampled time of a run, of which each finding claims its part, so that none is counted twice.
class SampledTime {
 public:
  /// A function, by its file and first line.
  using Code = std::pair<std::string, int64_t>;

  /// The time that one line spent in one way.
  struct Item {
    /// Of the program's own code.
    const StackFrame* line = nullptr;
    const StackFrame* leaf = nullptr;
    /// The library function that the line had called, or null.
    const StackFrame* library = nullptr;
    StackId stack = empty_stack;
    TimeKind kind = TimeKind::python;
    int64_t ns = 0;
    double unclaimed_ns = 0;

    [[nodiscard]] bool is(std::initializer_list<TimeKind> kinds) const {
      return std::ranges::count(kinds, kind) > 0;
    }
    /// It went to an installed package other than NumPy, or to running one of Python's own modules.
    [[nodiscard]] bool is_in_a_library() const;
    /// It is an operator of NumPy's, a call on arrays, or NumPy's own Python.
    [[nodiscard]] bool is_array_work() const;
    /// It is capturing, or waiting for a compile.
    [[nodiscard]] bool is_building() const;
    /// It is Python, or NumPy's work of the sort that a graph makes shorter.
    [[nodiscard]] bool could_be_compiled() const;
  };
  using Items = std::vector<Item*>;
  using Test = std::function<bool(const Item&)>;

  explicit SampledTime(const Samples& samples);

  [[nodiscard]] bool empty() const { return total_ns_ == 0; }
  /// Without the waiting of threads other than the main ones, which has no items either.
  [[nodiscard]] int64_t total_ns() const { return total_ns_; }
  [[nodiscard]] const StackTable& stacks() const { return *stacks_; }
  [[nodiscard]] const std::map<Code, Items>& by_code() const { return by_code_; }

  /// Its own, or for a loop the one around it.
  [[nodiscard]] Code code_of(const FunctionStats& function) const;
  /// In the function's own lines.
  [[nodiscard]] Items in(const Code& code, const Test& test) const;
  /// The same, and in all that it calls.
  Items beneath(const Code& code, const Test& test);

  static int64_t sampled_ns(const Items& items);
  static int64_t unclaimed_ns(const Items& items);
  /// Takes that much from them in proportion, or what is left. Gives what it took.
  static int64_t claim(const Items& items, int64_t wanted_ns = INT64_MAX);
  /// The line with the most time, and that time. Null if there are no items.
  static std::pair<const StackFrame*, int64_t> hottest_line(const Items& items);

 private:
  std::shared_ptr<const StackTable> stacks_;
  std::vector<Item> items_;
  std::map<Code, Items> by_code_;
  int64_t total_ns_ = 0;
};

}  // namespace jitscope::storage
