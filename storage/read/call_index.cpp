#include "storage/read/call_index.h"

#include <algorithm>
#include <utility>

#include "storage/format/call_chunk.h"

namespace jitscope::storage {
namespace {

/// A chunk keeps about one span for this many calls.
constexpr int64_t calls_per_span = 48;
constexpr size_t least_calls_in_a_block = 32'768;
constexpr size_t most_calls_in_a_block = 262'144;
constexpr size_t calls_per_total = 48;

std::vector<CallSpan> fold(std::span<const Call> calls, int64_t resolution_ns) {
  std::vector<CallSpan> spans;
  // By depth: one more than the position of the span that may still grow.
  std::vector<size_t> open;
  for (const Call& call : calls) {
    if (call.depth >= open.size()) open.resize(call.depth + 1);
    size_t& place = open[call.depth];
    if (place == 0 || call.end_ns() - spans[place - 1].start_ns > resolution_ns) {
      spans.push_back({.start_ns = call.start_ns, .function = call.function, .depth = call.depth});
      place = spans.size();
    }
    CallSpan& span = spans[place - 1];
    span.end_ns = call.end_ns();
    span.run_ns[call.side()] += static_cast<float>(call.run_ns());
    span.overhead_ns += static_cast<float>(call.overhead_ns);
    span.calls += call.iterations;
    if (span.function != call.function) span.function = 0;
  }
  return spans;
}

float median_of(std::vector<float>& values) {
  if (values.empty()) return 0;
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*std::max_element(values.begin(), upper) + *upper) / 2;
}

/// Keeps its memory from chunk to chunk.
struct Unpacked {
  std::vector<Call> calls;
  std::vector<int64_t> values;

  std::span<const Call> of(std::string_view packed) {
    calls.clear();
    values.clear();
    decode_calls(packed, calls, values);
    return calls;
  }
};

}  // namespace

void CallIndex::for_each_chunk(FunctionId function, Interval when, const Visit& visit) const {
  Unpacked unpacked;
  for (const auto& block : blocks_) {
    if (function != 0 && !std::ranges::binary_search(block->totals, function, {}, &CallTotals::function)) {
      continue;
    }
    for (const auto& chunk : block->chunks) {
      if (!when.touches(chunk->first_start_ns, chunk->last_end_ns)) continue;
      const std::span<const Call> calls = unpacked.of(chunk->packed);
      visit(chunk->thread, calls, unpacked.values.data());
    }
  }
}

void CallIndex::for_each_total(Interval when, const std::function<void(const CallTotals&)>& visit) const {
  Unpacked unpacked;
  CallTotaller edges;
  for (const auto& block : blocks_) {
    if (when.holds(block->first_end_ns) && when.holds(block->last_end_ns)) {
      std::ranges::for_each(block->totals, visit);
      continue;
    }
    for (const auto& chunk : block->chunks) {
      if (!when.touches(chunk->first_end_ns, chunk->last_end_ns)) continue;
      for (const Call& call : unpacked.of(chunk->packed)) {
        if (when.holds(call.end_ns())) edges.add(call);
      }
    }
  }
  std::ranges::for_each(edges.totals(), visit);
}

void CallIndex::for_each_span(const int64_t* thread, Interval when, int64_t resolution_ns,
                              const std::function<void(std::span<const CallSpan>)>& visit) const {
  Unpacked unpacked;
  for (const auto& block : blocks_) {
    for (const auto& chunk : block->chunks) {
      if ((thread != nullptr && chunk->thread != *thread) ||
          !when.touches(chunk->first_start_ns, chunk->last_end_ns)) {
        continue;
      }
      // If only a long call reaches into the interval, that has a span of its own already.
      const bool has_short_calls =
          when.touches(chunk->first_end_ns - chunk->resolution_ns, chunk->last_end_ns);
      if (chunk->resolution_ns <= resolution_ns || !has_short_calls) {
        visit(chunk->spans);
      } else {
        visit(fold(unpacked.of(chunk->packed), resolution_ns));
      }
    }
  }
}

void CallTotaller::add(const Call& call) {
  // An entry belongs to one function, so the function matters only to calls that have none.
  const uint64_t owner = call.entry == 0 ? uint64_t{call.function} << 1 : (uint64_t{call.entry} << 1) + 1;
  auto& [totals, runs_ns, plain_ns] = sums_[(owner << 18) + (call.device.code() << 8) + call.size_class];
  totals.function = call.function;
  totals.entry = call.entry;
  totals.size_class = call.size_class;
  totals.device = call.device;
  totals.last_end_ns = std::max(totals.last_end_ns, call.end_ns());
  totals.hits += call.has(Call::hit) ? call.iterations : 0;
  totals.misses += call.has(Call::miss) ? 1 : 0;
  totals.calls[call.side()] += call.iterations;
  totals.run_ns[call.side()] += call.run_ns();
  totals.overhead_ns += call.overhead_ns;
  totals.self_ns += call.duration_ns - call.children_ns;
  if (!call.has(Call::recursive)) totals.total_ns += call.duration_ns;
  if (call.has(Call::raised) || call.has(Call::unawaited)) return;
  runs_ns[call.side()].push_back(static_cast<float>(call.each_ns()));
  constexpr uint16_t not_plain = Call::ran_graph | Call::disturbed | Call::child_learning | Call::recursive;
  const bool made_its_entry = call.has(Call::miss) && call.entry != 0;
  if ((call.flags & not_plain) == 0 && !made_its_entry) {
    plain_ns.push_back(static_cast<float>(call.each_ns()));
  }
}

std::vector<CallTotals> CallTotaller::totals() {
  std::vector<CallTotals> all;
  all.reserve(sums_.size());
  for (auto& [key, sum] : sums_) {
    sum.totals.median_ns = {median_of(sum.runs_ns.eager), median_of(sum.runs_ns.graph)};
    sum.totals.plain_calls = static_cast<uint32_t>(sum.plain_ns.size());
    sum.totals.plain_median_ns = median_of(sum.plain_ns);
    all.push_back(sum.totals);
  }
  std::ranges::sort(all, {}, &CallTotals::function);
  return all;
}

void CallIndexBuilder::add(int64_t thread, std::string_view packed) {
  calls_.clear();
  values_.clear();
  decode_calls(packed, calls_, values_);
  if (calls_.empty()) return;
  auto chunk = std::make_shared<CallIndex::Chunk>(CallIndex::Chunk{thread, std::string(packed)});
  int& depth = sealed_.depths_[thread];
  for (const Call& call : calls_) {
    chunk->first_start_ns = std::min(chunk->first_start_ns, call.start_ns);
    chunk->first_end_ns = std::min(chunk->first_end_ns, call.end_ns());
    chunk->last_end_ns = std::max(chunk->last_end_ns, call.end_ns());
    depth = std::max(depth, call.depth + 1);
    open_totals_.add(call);
  }
  chunk->resolution_ns =
      (chunk->last_end_ns - chunk->first_end_ns) / std::max<int64_t>(1, std::ssize(calls_) / calls_per_span);
  chunk->spans = fold(calls_, chunk->resolution_ns);
  chunk->spans.shrink_to_fit();

  open_.first_end_ns = std::min(open_.first_end_ns, chunk->first_end_ns);
  open_.last_end_ns = std::max(open_.last_end_ns, chunk->last_end_ns);
  open_.chunks.push_back(std::move(chunk));
  sealed_.last_end_ns_ = std::max(sealed_.last_end_ns_, open_.last_end_ns);
  sealed_.size_ += std::ssize(calls_);
  open_calls_ += calls_.size();
  if (open_calls_ <
      std::clamp(calls_per_total * open_totals_.size(), least_calls_in_a_block, most_calls_in_a_block)) {
    return;
  }
  open_.totals = std::exchange(open_totals_, {}).totals();
  sealed_.blocks_.push_back(std::make_shared<const CallIndex::Block>(std::exchange(open_, {})));
  open_calls_ = 0;
}

CallIndex CallIndexBuilder::index() {
  CallIndex index = sealed_;
  open_.totals = open_totals_.totals();
  if (open_calls_ > 0) index.blocks_.push_back(std::make_shared<const CallIndex::Block>(open_));
  return index;
}

}  // namespace jitscope::storage
