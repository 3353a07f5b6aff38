#include "engine/kernel/contract.h"

#include <algorithm>
#include <map>

namespace jitscope {
namespace {

using Path = std::vector<const Nest*>;

struct Lifetime {
  /// The loops around every use.
  Path loops;
  std::vector<std::pair<Access*, const Extents*>> uses;

  void add(Access& access, const Extents& extents, Path around) {
    if (uses.empty()) loops = around;
    loops.erase(std::ranges::mismatch(loops, around).in1, loops.end());
    uses.emplace_back(&access, &extents);
  }
};

/// What one iteration of the shared loops touches, counted from the first use's offset.
std::optional<ByteRange> footprint_of(const Lifetime& lifetime) {
  std::optional<ByteRange> all;
  for (const auto& [access, extents] : lifetime.uses) {
    const std::optional<ByteRange> own =
        footprint(*access, *extents, lifetime.loops.size(), lifetime.uses[0].first->offset);
    if (!own) return std::nullopt;
    all = own->joined(all.value_or(*own));
  }
  return all;
}

void collect(std::vector<Nest>& nests, Path& path, std::map<BufferId, Lifetime>& lifetimes) {
  for (Nest& nest : nests) {
    if (!nest.statement) {
      path.push_back(&nest);
      collect(nest.body, path, lifetimes);
      path.pop_back();
      continue;
    }
    Statement& statement = *nest.statement;
    for (Access* access : statement.memory_accesses()) {
      Path around = path;
      // A reduction's result outlives the loops that it is reduced over.
      if (access == &statement.result) around.resize(std::min(around.size(), statement.first_reduced_loop()));
      lifetimes[access->buffer].add(*access, statement.extents, std::move(around));
    }
  }
}

}  // namespace

void contract_temporaries(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                          const std::set<BufferId>& used_elsewhere, int64_t most_bytes) {
  Path path;
  std::map<BufferId, Lifetime> lifetimes;
  collect(nests, path, lifetimes);
  std::map<const Nest*, int64_t> given_bytes;
  for (const auto& [buffer, lifetime] : lifetimes) {
    const size_t depth = lifetime.loops.size();
    if (buffers[buffer].storage != Storage::temporary || depth == 0 || used_elsewhere.contains(buffer)) {
      continue;
    }

    // Fusion proved that no value passes between iterations, so each may use the first one's addresses.
    const std::optional<ByteRange> range = footprint_of(lifetime);
    int64_t& given = given_bytes[lifetime.loops[0]];
    if (!range || range->bytes() > most_bytes - given) continue;
    given += range->bytes();
    const Size origin = lifetime.uses[0].first->offset + range->begin;
    for (const auto& [access, extents] : lifetime.uses) {
      std::fill_n(access->strides.begin(), depth, 0);
      access->offset = access->offset - origin;
    }
    buffers[buffer] = {Storage::scratch, range->bytes()};
  }
}

}  // namespace jitscope
