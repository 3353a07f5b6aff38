#include "storage/format/sample_chunk.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "storage/format/varint.h"

namespace jitscope::storage {
namespace {

using varint::put;
using varint::put_near;
using varint::take_near;

constexpr std::array<std::string_view, 3> chunk_kind_names{"first", "next", "folded"};
/// A size cap folds whole series, so none may be large.
constexpr size_t most_series_bytes = 64 << 10;
constexpr size_t bytes_per_row = 40;
constexpr int64_t ns_per_unit = 1000;
constexpr int64_t bytes_per_unit = 1024;
constexpr uint64_t time_kinds = static_cast<uint64_t>(TimeKind::unsampled);
/// No sum of a session's times or sizes overflows below these: two weeks in a chunk, and a petabyte.
constexpr uint64_t most_units = uint64_t{1} << 40;
constexpr uint64_t most_folded_units = uint64_t{1} << 50;

uint64_t take_below(std::string_view& bytes, uint64_t end) {
  const uint64_t number = varint::take(bytes);
  if (number >= end) varint::report_damage("a sample holds a number that is out of range");
  return number;
}

/// Each item takes a byte at least.
size_t take_count(std::string_view& bytes) { return take_below(bytes, std::max<size_t>(bytes.size(), 1)); }

int64_t take_bytes(std::string_view& bytes) {
  return static_cast<int64_t>(take_below(bytes, most_units)) * bytes_per_unit;
}

void put_bytes(std::string& bytes, int64_t amount) {
  put(bytes, std::min<uint64_t>((amount + bytes_per_unit / 2) / bytes_per_unit, most_units - 1));
}

/// Into whole units, so that rounding leaves no gaps and does not add up.
void round_times(SampleBlock& block, int64_t origin_ns) {
  const auto rounded = [&](int64_t time_ns) {
    return std::max<int64_t>(0, time_ns - origin_ns) / ns_per_unit * ns_per_unit;
  };
  for (StackSample& sample : block.samples) {
    const int64_t end_ns = rounded(sample.end_ns());
    sample.start_ns = rounded(sample.start_ns);
    sample.duration_ns = end_ns - sample.start_ns;
  }
  for (MemorySample& sample : block.memory) {
    sample.start_ns = rounded(sample.start_ns);
    sample.end_ns = std::max(sample.start_ns, rounded(sample.end_ns));
  }
}

SampleChunk outline_of(const SamplesTaken& taken) {
  SampleChunk chunk{.start_ns = INT64_MAX};
  const auto cover = [&](int64_t start_ns, int64_t end_ns) {
    chunk.start_ns = std::min(chunk.start_ns, start_ns);
    chunk.end_ns = std::max(chunk.end_ns, end_ns);
  };
  for (const MemorySample& sample : taken.memory) cover(sample.start_ns, sample.end_ns);
  for (const StackSample& sample : taken.samples) {
    cover(sample.start_ns, sample.end_ns());
    const bool is_idle =
        sample.kind == TimeKind::imports || sample.kind == TimeKind::jitscope ||
        (sample.kind == TimeKind::waiting && taken.stacks.up_to_user_line(sample.stack) == empty_stack);
    if (!is_idle) chunk.work_ns += sample.duration_ns;
  }
  return chunk;
}

void put_samples(std::string& bytes, std::vector<StackSample> samples, const SampleBlock& block,
                 int64_t start_ns) {
  std::ranges::stable_sort(samples, {}, &StackSample::thread);
  std::vector<std::span<const StackSample>> runs;
  for (size_t first = 0, end = 1; first < samples.size(); ++end) {
    const bool goes_on = end < samples.size() && samples[end].thread == samples[first].thread &&
                         samples[end].start_ns == samples[end - 1].end_ns();
    if (goes_on) continue;
    runs.emplace_back(&samples[first], end - first);
    first = end;
  }
  put(bytes, runs.size());
  ThreadId thread = block.main_thread;
  for (const std::span<const StackSample> run : runs) {
    put_near(bytes, run[0].thread, std::exchange(thread, run[0].thread));
    put(bytes, (run[0].start_ns - start_ns) / ns_per_unit);
    put(bytes, run.size());
    for (const StackSample& sample : run) {
      put(bytes, sample.stack * time_kinds + static_cast<uint64_t>(sample.kind));
      put(bytes, sample.duration_ns / ns_per_unit);
    }
  }
}

void put_memory(std::string& bytes, const std::vector<MemorySample>& memory, int64_t start_ns) {
  put(bytes, memory.size());
  for (const MemorySample& sample : memory) {
    put(bytes, (sample.start_ns - start_ns) / ns_per_unit);
    put(bytes, (sample.end_ns - sample.start_ns) / ns_per_unit);
    put_bytes(bytes, sample.resident_bytes);
    put_bytes(bytes, sample.array_bytes);
    put(bytes, sample.lines.size());
    for (const MemorySample::Line& line : sample.lines) {
      put(bytes, line.frame);
      put_bytes(bytes, line.held_bytes);
      put_bytes(bytes, line.allocated_bytes);
    }
  }
}

}  // namespace

std::string_view name_of(SampleChunk::Kind kind) { return chunk_kind_names[static_cast<size_t>(kind)]; }

SampleChunk::Kind sample_chunk_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(chunk_kind_names, name);
  if (found == chunk_kind_names.end()) varint::report_damage("its samples are of an unknown kind");
  return static_cast<SampleChunk::Kind>(found - chunk_kind_names.begin());
}

void SampleEncoder::put_text(std::string& bytes, const std::string& text) {
  const auto [known, is_new] = texts_.try_emplace(text, texts_.size() + 1);
  put(bytes, is_new ? 0 : known->second);
  if (!is_new) return;
  put(bytes, text.size());
  bytes += text;
}

void SampleEncoder::put_definitions(std::string& bytes, const SampleBlock& block, size_t first_frame,
                                    size_t first_stack) {
  std::map<ThreadId, std::string> names = block.thread_names;
  std::erase_if(names, [&](const auto& named) {
    return std::exchange(thread_names_[named.first], named.second) == named.second;
  });
  put(bytes, names.size());
  for (const auto& [thread, name] : names) {
    put(bytes, thread);
    put_text(bytes, name);
  }
  const StackTable& table = stacks_.table;
  put(bytes, table.frames.size() - first_frame);
  for (const StackFrame& frame : std::span(table.frames).subspan(first_frame)) {
    put(bytes, static_cast<uint64_t>(frame.role));
    for (const std::string* text : {&frame.name, &frame.file, &frame.detail, &frame.package}) {
      put_text(bytes, *text);
    }
    put_near(bytes, frame.first_line);
    put_near(bytes, frame.line, frame.first_line);
  }
  put(bytes, table.nodes.size() - first_stack);
  for (size_t id = first_stack; id < table.nodes.size(); ++id) {
    put(bytes, id - 1 - table.nodes[id].parent);
    put(bytes, table.nodes[id].frame);
  }
}

SampleChunk SampleEncoder::encode(SamplesTaken taken, int64_t origin_ns) {
  if (series_bytes_ > most_series_bytes) *this = {};
  round_times(taken, origin_ns);
  SampleChunk chunk = outline_of(taken);
  chunk.kind = series_bytes_ == 0 ? SampleChunk::Kind::first : SampleChunk::Kind::next;
  const size_t first_frame = stacks_.table.frames.size();
  const size_t first_stack = stacks_.table.nodes.size();
  StackCopier copier(taken.stacks, stacks_);
  taken.move_ids(copier);

  put(chunk.data, taken.main_thread);
  put_definitions(chunk.data, taken, first_frame, first_stack);
  const size_t defined_bytes = chunk.data.size();
  put_samples(chunk.data, taken.samples, taken, chunk.start_ns);
  put_memory(chunk.data, taken.memory, chunk.start_ns);
  // What a new series would only have to say again counts for less.
  series_bytes_ += bytes_per_row + chunk.data.size() - defined_bytes + defined_bytes / 2;
  return chunk;
}

std::string SampleDecoder::take_text(std::string_view& bytes) {
  if (const uint64_t number = take_below(bytes, texts_.size() + 1); number > 0) return texts_[number - 1];
  const size_t length = varint::take(bytes);
  if (length > bytes.size()) varint::report_damage("a sample ends in the middle of a name");
  texts_.emplace_back(bytes.substr(0, length));
  bytes.remove_prefix(length);
  return texts_.back();
}

void SampleDecoder::take_definitions(std::string_view& bytes, SampleBlock& block) {
  for (size_t left = take_count(bytes); left > 0; --left) {
    const auto thread = static_cast<ThreadId>(varint::take(bytes));
    block.thread_names[thread] = take_text(bytes);
  }
  for (size_t left = take_count(bytes); left > 0; --left) {
    StackFrame frame{static_cast<StackFrame::Role>(
        take_below(bytes, static_cast<uint64_t>(StackFrame::Role::jitscope) + 1))};
    for (std::string* text : {&frame.name, &frame.file, &frame.detail, &frame.package}) {
      *text = take_text(bytes);
    }
    frame.first_line = static_cast<int>(take_near(bytes));
    frame.line = static_cast<int>(take_near(bytes, frame.first_line));
    frames_.push_back(stacks_.frame(frame));
  }
  for (size_t left = take_count(bytes); left > 0; --left) {
    const StackId parent = nodes_[nodes_.size() - 1 - take_below(bytes, nodes_.size())];
    nodes_.push_back(stacks_.push(parent, frames_[take_below(bytes, frames_.size())]));
  }
}

SampleBlock SampleDecoder::decode(SampleChunk::Kind kind, int64_t start_ns, std::string_view bytes) {
  if (kind != SampleChunk::Kind::next) {
    texts_.clear();
    frames_.clear();
    nodes_.resize(1);
  }
  const auto take_end = [&](int64_t from_ns) {
    const uint64_t most = kind == SampleChunk::Kind::folded ? most_folded_units : most_units;
    const uint64_t used = (from_ns - start_ns) / ns_per_unit;
    return from_ns + static_cast<int64_t>(take_below(bytes, most - used)) * ns_per_unit;
  };
  SampleBlock block{.main_thread = static_cast<ThreadId>(varint::take(bytes))};
  take_definitions(bytes, block);
  ThreadId thread = block.main_thread;
  for (size_t runs = take_count(bytes); runs > 0; --runs) {
    thread = static_cast<ThreadId>(take_near(bytes, thread));
    int64_t time_ns = take_end(start_ns);
    for (size_t left = take_count(bytes); left > 0; --left) {
      const uint64_t what = take_below(bytes, nodes_.size() * time_kinds);
      const int64_t end_ns = take_end(time_ns);
      block.samples.push_back({time_ns, end_ns - time_ns, thread, nodes_[what / time_kinds],
                               static_cast<TimeKind>(what % time_kinds)});
      time_ns = end_ns;
    }
  }
  for (size_t left = take_count(bytes); left > 0; --left) {
    MemorySample& sample = block.memory.emplace_back();
    sample.start_ns = take_end(start_ns);
    sample.end_ns = take_end(sample.start_ns);
    sample.resident_bytes = take_bytes(bytes);
    sample.array_bytes = take_bytes(bytes);
    sample.lines.resize(take_count(bytes));
    for (MemorySample::Line& line : sample.lines) {
      line = {frames_[take_below(bytes, frames_.size())], take_bytes(bytes), take_bytes(bytes)};
    }
  }
  return block;
}

}  // namespace jitscope::storage
