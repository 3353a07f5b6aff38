#include "engine/kernel/pack.h"

#include <cstdlib>
#include <map>
#include <set>
#include <utility>

namespace jitscope {
namespace {

/// The statement that copies what `source` covers in `reader`, and where `reader` then finds it.
std::pair<Statement, Access> dense_copy_of(const Access& source, const Statement& reader,
                                           std::vector<Buffer>& buffers) {
  const size_t loops = reader.extents.size();
  Access dense{
      .buffer = static_cast<BufferId>(buffers.size()), .dtype = source.dtype, .strides = Sizes(loops)};
  Size bytes = item_bytes(source.dtype);
  for (size_t loop = loops; loop-- > 0;) {
    if (source.strides[loop] == 0) continue;
    dense.strides[loop] = bytes;
    bytes = bytes * reader.extents[loop];
  }
  buffers.push_back({Storage::temporary, bytes});

  Statement copy{.extents = reader.extents,
                 .reduced = std::vector<bool>(loops),
                 .operands = {{.access = source}},
                 .result = dense,
                 .site = reader.site,
                 .origin = reader.origin};
  for (size_t loop = loops; loop-- > 0;) {
    if (source.strides[loop] == 0) copy.erase_loop(loop);
  }
  return {std::move(copy), std::move(dense)};
}

}  // namespace

bool is_strided(const Access& access, size_t loop) {
  const Size& stride = access.strides[loop];
  return stride.is_constant() && std::abs(stride.value()) > item_bytes(access.dtype);
}

bool is_reread(const Access& access, const Extents& extents, size_t loop,
               const ScheduleOptions::Pack& options) {
  double rereads = 1;
  auto reads = static_cast<double>(extents[loop].guess());
  for (size_t outer = 0; outer < loop; ++outer) {
    const auto extent = static_cast<double>(extents[outer].guess());
    reads *= extent;
    if (access.strides[outer] == 0) rereads *= extent;
  }
  return !access.is_indirect && extents[loop].guess() >= options.least_packed_row &&
         rereads >= options.least_rereads && reads >= options.least_reads;
}

std::vector<Nest> pack_operands(Nest& loop, std::vector<Buffer>& buffers,
                                const ScheduleOptions::Pack& options) {
  const std::vector<Statement*> statements = statements_in(loop.body);
  std::set<BufferId> written;
  for (const Statement* statement : statements) written.insert(statement->result.buffer);

  std::vector<Nest> copies;
  std::map<std::pair<Access, Extents>, Access> packed;
  for (Statement* statement : statements) {
    const size_t innermost = statement->extents.size() - 1;
    for (Operand& operand : statement->operands) {
      Access& access = operand.access;
      if (operand.kind != Operand::Kind::memory || written.contains(access.buffer) ||
          !is_strided(access, innermost) || !is_reread(access, statement->extents, innermost, options)) {
        continue;
      }
      const auto [place, is_new] = packed.try_emplace({access, statement->extents});
      if (is_new) {
        auto [copy, dense] = dense_copy_of(access, *statement, buffers);
        copies.push_back(Nest::around(std::move(copy), 0));
        place->second = std::move(dense);
      }
      access = place->second;
    }
  }
  return copies;
}

}  // namespace jitscope
