#include "engine/kernel/trailing.h"

#include <algorithm>

#include "engine/core/memory_pool.h"
#include "engine/kernel/chunk.h"

namespace jitscope {
namespace {

/// How many iterations of the top loop apart the two can meet; nothing if there is no telling.
std::optional<int64_t> reach_between(const Access& a, const Statement& of_a, const Access& b,
                                     const Statement& of_b) {
  const std::optional<ByteRange> first = footprint(a, of_a.extents, 1, a.offset);
  const std::optional<ByteRange> second = footprint(b, of_b.extents, 1, a.offset);
  if (!first || !second || a.strides[0] != b.strides[0] || !a.strides[0].is_constant() || a.strides[0] == 0) {
    return std::nullopt;
  }
  return (first->joined(*second).bytes() - 1) / std::abs(a.strides[0].value());
}

/// Of each buffer that one of the loops writes and the other touches.
std::optional<std::map<BufferId, int64_t>> reaches(const std::vector<Statement*>& first,
                                                   const std::vector<Statement*>& second) {
  std::multimap<BufferId, std::pair<const Statement*, const Access*>> touched_later;
  for (const Statement* later : second) {
    for (const Access* access : later->memory_accesses()) {
      touched_later.emplace(access->buffer, std::pair(later, access));
    }
  }
  std::map<BufferId, int64_t> found;
  for (const Statement* earlier : first) {
    for (const Access* a : earlier->memory_accesses()) {
      for (auto [each, end] = touched_later.equal_range(a->buffer); each != end; ++each) {
        const auto [later, b] = each->second;
        if (a != &earlier->result && b != &later->result) continue;
        const std::optional<int64_t> reach = reach_between(*a, *earlier, *b, *later);
        if (!reach) return std::nullopt;
        found[a->buffer] = std::max(found[a->buffer], *reach);
      }
    }
  }
  return found;
}

/// The bytes of one iteration, if every iteration keeps to its own.
std::optional<int64_t> own_bytes(BufferId buffer, const std::vector<Statement*>& statements) {
  std::optional<int64_t> stride;
  for (const Statement* statement : statements) {
    for (const Access* access : statement->memory_accesses()) {
      if (access->buffer != buffer) continue;
      const std::optional<ByteRange> range = footprint(*access, statement->extents, 1, 0);
      if (!range || !access->strides[0].is_constant()) return std::nullopt;
      if (!stride) stride = access->strides[0].value();
      if (access->strides[0] != *stride || range->begin < 0 || range->end > *stride) return std::nullopt;
    }
  }
  return stride;
}

}  // namespace

std::optional<Trailing> plan_trailing(Nest& first, Nest& second, const std::vector<Buffer>& buffers,
                                      const std::set<BufferId>& used_elsewhere,
                                      const ScheduleOptions::Trailing& options) {
  if (!first.is_loop() || !second.is_loop() || first.extent != second.extent || !first.extent.is_constant()) {
    return std::nullopt;
  }
  const std::vector<Statement*> earlier = statements_in(first.body);
  const std::vector<Statement*> later = statements_in(second.body);
  std::vector<Statement*> all = earlier;
  all.insert(all.end(), later.begin(), later.end());
  if (std::ranges::any_of(all, [](const Statement* each) { return each->kind != Statement::Kind::map; })) {
    return std::nullopt;
  }
  const std::optional<std::map<BufferId, int64_t>> shared = reaches(earlier, later);
  if (!shared) return std::nullopt;
  Trailing plan{.chunk_extent = 1};
  int64_t bytes_per_iteration = 0;
  for (const auto& [buffer, reach] : *shared) {
    plan.chunk_extent = std::max(plan.chunk_extent, reach);
    const bool is_rewritten = std::ranges::any_of(
        later, [id = buffer](const Statement* each) { return each->result.buffer == id; });
    if (buffers[buffer].storage != Storage::temporary || used_elsewhere.contains(buffer) || is_rewritten) {
      continue;
    }
    if (const std::optional<int64_t> bytes = own_bytes(buffer, all)) {
      plan.passed[buffer].second = *bytes;
      bytes_per_iteration += *bytes;
    }
  }
  if (bytes_per_iteration == 0) return std::nullopt;
  plan.chunk_extent = std::max(plan.chunk_extent, options.bytes_per_handoff / bytes_per_iteration);
  if (std::ranges::any_of(all, [](const Statement* each) { return each->extents.size() == 1; })) {
    plan.chunk_extent = static_cast<int64_t>(round_up(plan.chunk_extent, chunk_alignment));
  }
  if (first.extent.value() < options.least_chunks * plan.chunk_extent) return std::nullopt;
  for (auto& [buffer, place] : plan.passed) {
    place.first = plan.handoff_bytes;
    plan.handoff_bytes +=
        static_cast<int64_t>(round_up(place.second * plan.chunk_extent, MemoryPool::alignment));
  }
  return plan;
}

}  // namespace jitscope
