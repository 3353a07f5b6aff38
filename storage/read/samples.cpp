#include "storage/read/samples.h"

#include <fmt/format.h>

#include "engine/core/cancellation.h"
#include "storage/format/varint.h"

namespace jitscope::storage {
namespace {

/// Chunks are small, and a long run has tens of thousands.
constexpr size_t samples_per_block = 8192;

}  // namespace

bool Samples::is_main(ThreadKey thread) const {
  const auto found = main_threads.find(thread.first);
  return found != main_threads.end() && found->second == thread.second;
}

std::string Samples::name_of(ThreadKey thread) const {
  if (const auto found = thread_names.find(thread); found != thread_names.end()) return found->second;
  if (thread.second == 0) return "other threads";
  return is_main(thread) ? "MainThread" : fmt::format("thread {}", thread.second);
}

Samples SampleReader::read(SessionReader& session, const std::stop_token& stop) {
  // A block is never changed once a reading has given it away.
  std::map<int64_t, std::shared_ptr<Samples::Block>> open;
  for (Query row = session.database().query(
           "SELECT id, process, kind, start_ns, end_ns, data FROM sample_chunks WHERE id > ? ORDER BY id",
           last_chunk_);
       row.next();) {
    check_for_stop(stop);
    int64_t id = 0;
    Samples::Block chunk;
    std::string_view kind_name;
    std::string_view data;
    row.read(id, chunk.process, kind_name, chunk.start_ns, chunk.end_ns, data);
    if (chunk.start_ns < 0 || chunk.end_ns < chunk.start_ns) {
      varint::report_damage("its samples end before they start");
    }
    const SampleChunk::Kind kind = sample_chunk_kind_named(kind_name);
    chunk.is_folded = kind == SampleChunk::Kind::folded;
    SampleBlock decoded =
        decoders_.try_emplace(chunk.process, *stacks_).first->second.decode(kind, chunk.start_ns, data);
    last_chunk_ = id;

    samples_.main_threads[chunk.process] = decoded.main_thread;
    for (auto& [thread, name] : decoded.thread_names) {
      samples_.thread_names[{chunk.process, thread}] = std::move(name);
    }
    std::shared_ptr<Samples::Block>& block = open[chunk.process];
    if (!block || block->is_folded || chunk.is_folded || block->samples.size() > samples_per_block) {
      samples_.blocks.push_back(block = std::make_shared<Samples::Block>(chunk));
    }
    block->start_ns = std::min(block->start_ns, chunk.start_ns);
    block->end_ns = std::max(block->end_ns, chunk.end_ns);
    std::ranges::move(decoded.samples, std::back_inserter(block->samples));
    std::ranges::move(decoded.memory, std::back_inserter(block->memory));
  }
  const StackTable& table = stacks_->table;
  if (table.nodes.size() != samples_.stacks->nodes.size() ||
      table.frames.size() != samples_.stacks->frames.size()) {
    samples_.stacks = std::make_shared<const StackTable>(table);
  }
  return samples_;
}

}  // namespace jitscope::storage
