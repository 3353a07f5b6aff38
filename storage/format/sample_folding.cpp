#include "storage/format/sample_folding.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "storage/format/sample_chunk.h"

namespace jitscope::storage {
namespace {

constexpr size_t most_memory_samples = 32;

using Key = std::tuple<ThreadId, StackId, TimeKind>;

/// Each pair of neighbours becomes one, with the holders of the higher peak.
void halve(std::vector<MemorySample>& memory) {
  std::vector<MemorySample> halved;
  for (size_t first = 0; first < memory.size(); first += 2) {
    MemorySample& one = memory[first];
    const MemorySample other =
        first + 1 < memory.size() ? memory[first + 1] : MemorySample{.end_ns = one.end_ns};
    const bool is_higher = other.array_bytes > one.array_bytes;
    std::map<FrameId, MemorySample::Line> lines;
    const auto add = [&](const MemorySample& sample, bool holds) {
      for (const MemorySample::Line& line : sample.lines) {
        MemorySample::Line& sum = lines.try_emplace(line.frame, MemorySample::Line{line.frame}).first->second;
        sum.allocated_bytes += line.allocated_bytes;
        if (holds) sum.held_bytes = line.held_bytes;
      }
    };
    add(one, !is_higher);
    add(other, is_higher);
    MemorySample& both = halved.emplace_back(MemorySample{one.start_ns, other.end_ns,
                                                          std::max(one.resident_bytes, other.resident_bytes),
                                                          std::max(one.array_bytes, other.array_bytes)});
    for (const auto& [frame, line] : lines) both.lines.push_back(line);
  }
  memory = std::move(halved);
}

class Folder {
 public:
  void add(SampleChunk::Kind kind, int64_t start_ns, std::string_view data) {
    SampleBlock block = decoder_.decode(kind, start_ns, data);
    for (const StackSample& sample : block.samples) {
      times_[{sample.thread, sample.stack, sample.kind}] += sample.duration_ns;
    }
    std::ranges::move(block.memory, std::back_inserter(folded_.memory));
    for (auto& [thread, name] : block.thread_names) names_[thread] = std::move(name);
    folded_.main_thread = block.main_thread;
  }

  SamplesTaken finish(int64_t start_ns, size_t most_frames) && {
    StackBuilder kept;
    StackCopier copier(stacks_.table, kept);
    const size_t most_samples = std::clamp<size_t>(most_frames / 64, 1, most_memory_samples);
    while (folded_.memory.size() > most_samples) halve(folded_.memory);
    folded_.move_ids(copier);

    std::map<ThreadId, int64_t> ends_ns;
    for (const auto& [key, duration_ns] : shortened(kept, copier, most_frames)) {
      const auto& [thread, stack, kind] = key;
      int64_t& end_ns = ends_ns.try_emplace(thread, start_ns).first->second;
      folded_.samples.push_back(
          {std::exchange(end_ns, end_ns + duration_ns), duration_ns, thread, stack, kind});
      if (const auto name = names_.find(thread); name != names_.end()) folded_.thread_names.insert(*name);
    }
    folded_.stacks = std::move(kept.table);
    return std::move(folded_);
  }

 private:
  /// Once there is no more room, a stack shrinks to its line, and threads but the main one become thread 0.
  std::map<Key, int64_t> shortened(StackBuilder& kept, StackCopier& copier, size_t most_frames) const {
    std::vector<std::pair<Key, int64_t>> longest_first(times_.begin(), times_.end());
    std::ranges::stable_sort(longest_first, std::greater(), &std::pair<Key, int64_t>::second);
    std::map<Key, int64_t> times;
    for (auto [key, duration_ns] : longest_first) {
      auto& [thread, stack, kind] = key;
      const StackId line = stacks_.table.up_to_user_line(stack);
      if (kept.table.nodes.size() + times.size() < most_frames) {
        stack = copier.stack(stack);
      } else {
        stack = line == empty_stack ? line : kept.push(empty_stack, stacks_.table.leaf(line));
        if (thread != folded_.main_thread) thread = 0;
      }
      times[key] += duration_ns;
    }
    return times;
  }

  StackBuilder stacks_;
  SampleDecoder decoder_{stacks_};
  std::map<Key, int64_t> times_;
  std::map<ThreadId, std::string> names_;
  SamplesTaken folded_;
};

void fold_before(Database& session, int64_t process, int64_t end_id, size_t most_frames) {
  const std::string old = "FROM sample_chunks WHERE process = ? AND id < ?";
  int64_t first_id = 0;
  SampleChunk all;
  bool has_news = false;
  if (Query row = session.query(
          "SELECT min(id), min(start_ns), max(end_ns), total(work_ns), total(kind != 'folded') > 0 " + old,
          process, end_id);
      row.next()) {
    row.read(first_id, all.start_ns, all.end_ns, all.work_ns, has_news);
  }
  if (!has_news) return;
  Folder folder;
  for (Query row = session.query("SELECT kind, start_ns, data " + old + " ORDER BY id", process, end_id);
       row.next();) {
    std::string_view kind;
    int64_t start_ns = 0;
    std::string_view data;
    row.read(kind, start_ns, data);
    folder.add(sample_chunk_kind_named(kind), start_ns, data);
  }
  SamplesTaken folded = std::move(folder).finish(all.start_ns, most_frames);
  session.run("DELETE " + old, process, end_id);
  if (folded.empty()) return;
  const SampleChunk chunk = SampleEncoder().encode(std::move(folded), 0);
  // Under the oldest one's id, so that a live reader does not count it again.
  session.run("INSERT INTO sample_chunks VALUES (?, ?, 'folded', ?, ?, ?, ?)", first_id, process,
              chunk.start_ns, all.end_ns, all.work_ns, Blob{chunk.data});
}

}  // namespace

void fold_samples(Database& session, int64_t horizon_ns, int64_t most_frames) {
  std::vector<std::pair<int64_t, int64_t>> ends;
  // The first process may still be adding to its latest series. The others have been joined whole.
  for (Query row =
           session.query("SELECT process, iif(process > 1 AND max(end_ns) <= ?1, max(id) + 1, "
                         "max(id * (kind = 'first' AND start_ns <= ?1))) FROM sample_chunks GROUP BY process",
                         horizon_ns);
       row.next();) {
    auto& [process, end_id] = ends.emplace_back();
    row.read(process, end_id);
  }
  for (const auto& [process, end_id] : ends) fold_before(session, process, end_id, most_frames / ends.size());
}

}  // namespace jitscope::storage
