#include "engine/core/errors.h"
#include "storage/analysis/time_use.h"
#include "storage/format/sample_chunk.h"

using namespace jitscope;
using namespace jitscope::storage;

namespace {

int64_t total_of(const SampleBlock& block) {
  int64_t total_ns = 0;
  for (const StackSample& sample : block.samples) total_ns += sample.duration_ns;
  return total_ns;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  StackBuilder stacks;
  SamplesTaken taken;
  try {
    taken = {SampleDecoder(stacks).decode(SampleChunk::Kind::first, 0, {data, size})};
  } catch (const UserError&) {
    return 0;
  }
  if (taken.empty()) return 0;
  taken.stacks = stacks.table;
  const SampleChunk chunk = SampleEncoder().encode(taken, 0);
  const SampleBlock again = SampleDecoder(stacks).decode(chunk.kind, chunk.start_ns, chunk.data);
  expect(total_of(again) == total_of(taken), "the samples survive being packed again");
  expect(stacks.table.nodes.size() == taken.stacks.nodes.size(), "the stacks do too");

  std::vector<StackTime> times;
  times.reserve(again.samples.size());
  for (const StackSample& sample : again.samples) times.push_back({sample.stack, sample.kind, false, 1});
  times_by_line(stacks.table, times);
  return 0;
}
