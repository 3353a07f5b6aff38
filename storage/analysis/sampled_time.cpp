#include "storage/analysis/sampled_time.h"

#include <array>
#include <cmath>
#include <iterator>

#include "engine/core/activity.h"
#include "engine/settings/scopes.h"

namespace jitscope::storage {

bool SampledTime::Item::is_in_a_library() const {
  if (library == nullptr || !is({TimeKind::libraries, TimeKind::native, TimeKind::waiting})) return false;
  // To join a thread or to read a queue is waiting, and nothing that a library spends.
  const bool is_standard =
      library->file.find("-packages/") == std::string::npos &&
      (library->file.starts_with('<') || library->file.find("/python3.") != std::string::npos);
  return library->package != "numpy" && (kind != TimeKind::waiting || !is_standard);
}

bool SampledTime::Item::is_array_work() const {
  if (library != nullptr) return library->package == "numpy";
  return kind == TimeKind::native && (!leaf->detail.empty() || !leaf->is_call());
}

bool SampledTime::Item::is_building() const {
  return leaf->role == StackFrame::Role::jitscope &&
         (leaf->name == job_name(Activity::capture) || leaf->name == job_name(Activity::compile_wait));
}

bool SampledTime::Item::could_be_compiled() const {
  if (is_in_a_library() || !is({TimeKind::python, TimeKind::libraries, TimeKind::native})) return false;
  // A graph calls the same BLAS, LAPACK, FFT, sort, allocator or file code.
  constexpr std::array kept_as_they_are{"@",    "dot",  "matmul", "linalg", "fft", "sort",
                                        "load", "save", "empty",  "zeros",  "ones"};
  const auto is_kept = [&](const std::string& name) {
    return std::ranges::any_of(kept_as_they_are,
                               [&](const char* part) { return name.find(part) != std::string::npos; });
  };
  const bool is_in_c = kind == TimeKind::native && leaf->role == StackFrame::Role::operation;
  return !(is_in_c && is_kept(leaf->name)) &&
         (library == nullptr || !is_kept(library->name + library->file.substr(library->file.rfind('/') + 1)));
}

SampledTime::SampledTime(const Samples& samples) : stacks_(samples.stacks) {
  const StackTable& table = *stacks_;
  for (const StackTime& time : times_by_stack(samples)) {
    if (time.is_idle) continue;
    total_ns_ += time.ns;
    const StackId line = table.up_to_user_line(time.stack);
    if (line == empty_stack) continue;
    const StackFrame* library = nullptr;
    for (StackId each = time.stack; each != line; each = table.nodes[each].parent) {
      const StackFrame& frame = table.leaf(each);
      if (frame.role == StackFrame::Role::library && (library == nullptr || !frame.is_a_way_in())) {
        library = &frame;
      }
    }
    items_.push_back({&table.leaf(line), &table.leaf(time.stack), library, time.stack, time.kind, time.ns,
                      static_cast<double>(time.ns)});
  }
  std::map<const StackFrame*, Items*> by_line;
  for (Item& item : items_) {
    Items*& own = by_line[item.line];
    if (own == nullptr) {
      own = &by_code_[{item.line->file, item.line->name == "<module>" ? 0 : item.line->first_line}];
    }
    own->push_back(&item);
  }
}

SampledTime::Code SampledTime::code_of(const FunctionStats& function) const {
  for (const auto& [code, items] : by_code_) {
    const auto is_in_the_loop = [&](const Item* item) {
      return function.covers(item->line->line) && item->line->name == function_around(function.name);
    };
    if (function.is_loop() && code.first == function.file && std::ranges::any_of(items, is_in_the_loop)) {
      return code;
    }
  }
  return {function.file, function.line};
}

SampledTime::Items SampledTime::in(const Code& code, const Test& test) const {
  Items found;
  if (const auto own = by_code_.find(code); own != by_code_.end()) {
    std::ranges::copy_if(own->second, std::back_inserter(found),
                         [&](const Item* item) { return test(*item); });
  }
  return found;
}

SampledTime::Items SampledTime::beneath(const Code& code, const Test& test) {
  std::vector<bool> is_own;
  for (const StackFrame& frame : stacks_->frames) {
    is_own.push_back(frame.first_line == code.second && frame.file == code.first && frame.name != "<module>");
  }
  std::vector<bool> is_inside(stacks_->nodes.size());
  for (StackId stack = 1; stack < is_inside.size(); ++stack) {
    is_inside[stack] = is_inside[stacks_->nodes[stack].parent] || is_own[stacks_->nodes[stack].frame];
  }
  Items found;
  for (Item& item : items_) {
    if (is_inside[item.stack] && test(item)) found.push_back(&item);
  }
  return found;
}

int64_t SampledTime::sampled_ns(const Items& items) {
  int64_t sum = 0;
  for (const Item* item : items) sum += item->ns;
  return sum;
}

int64_t SampledTime::unclaimed_ns(const Items& items) {
  double sum = 0;
  for (const Item* item : items) sum += item->unclaimed_ns;
  return std::llround(sum);
}

int64_t SampledTime::claim(const Items& items, int64_t wanted_ns) {
  const int64_t left_ns = unclaimed_ns(items);
  if (left_ns <= 0 || wanted_ns <= 0) return 0;
  const int64_t taken_ns = std::min(left_ns, wanted_ns);
  for (Item* item : items) {
    item->unclaimed_ns *= 1 - static_cast<double>(taken_ns) / static_cast<double>(left_ns);
  }
  return taken_ns;
}

std::pair<const StackFrame*, int64_t> SampledTime::hottest_line(const Items& items) {
  std::map<int, int64_t> by_line;
  std::pair<const StackFrame*, int64_t> hottest;
  for (const Item* item : items) {
    const int64_t sum = by_line[item->line->line] += item->ns;
    if (sum > hottest.second) hottest = {item->line, sum};
  }
  return hottest;
}

}  // namespace jitscope::storage
