#include "engine/kernel/linearise.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "engine/core/memory_pool.h"

namespace jitscope {
namespace {

using Kind = Instruction::Kind;
using Body = std::vector<Instruction>;

class Lineariser {
 public:
  Lineariser(const std::vector<Buffer>& buffers, Kernel& kernel) : buffers_(buffers), kernel_(kernel) {}

  Body body_of(const std::vector<Nest>& nests) {
    Scope scope;
    for (const Nest& nest : nests) {
      if (nest.statement) {
        add(*nest.statement, scope);
        continue;
      }
      scope.settle();
      Body inner = body_of(nest.body);
      scope.body.push_back({.kind = Kind::loop,
                            .extent = nest.extent,
                            .is_in_order = is_in_order_,
                            .is_chunked = nest.is_sliced,
                            .spread = nest.spread,
                            .body = std::move(inner)});
    }
    scope.settle();
    return std::move(scope.body);
  }

  void drop_unread_scratch(Body& body) const {
    std::erase_if(body, [&](const Instruction& step) {
      return step.kind == Kind::store && is_unread_scratch(step.access);
    });
    for (Instruction& step : body) drop_unread_scratch(step.body);
  }

  void note_buffers(std::vector<bool>& written) {
    std::set<BufferId> touched = loaded_;
    for (const auto& [access, extents] : stored_) {
      if (!is_unread_scratch(access)) touched.insert(access.buffer);
      // A scan reads only what it has just written, so it may run again as it is.
      if (written[access.buffer] && loaded_.contains(access.buffer) && !is_in_order_) {
        kernel_.overwrites.push_back({access, extents});
      }
    }
    for (const auto& [access, extents] : stored_) written[access.buffer] = true;
    touched.insert(accumulated_.begin(), accumulated_.end());
    for (const BufferId symbol : kernel_.slices.symbols()) symbols_.insert(symbol);
    touched.insert(symbols_.begin(), symbols_.end());
    kernel_.symbols.assign(symbols_.begin(), symbols_.end());
    for (const BufferId buffer : accumulated_) written[buffer] = true;
    for (const BufferId buffer : touched) {
      if (buffers_[buffer].storage == Storage::passed) continue;
      if (buffers_[buffer].storage != Storage::scratch) {
        kernel_.buffers.push_back(buffer);
        continue;
      }
      kernel_.scratch_offsets[buffer] = kernel_.scratch_bytes;
      kernel_.scratch_bytes +=
          static_cast<int64_t>(round_up(buffers_[buffer].bytes.value(), MemoryPool::alignment));
    }
  }

 private:
  /// A stretch of a body with no inner loop. Fusion leaves two accesses here either equal or disjoint.
  struct Scope {
    Body body;
    std::map<Access, Register> held;
    /// Delayed, so that only an item's last value reaches memory.
    std::map<Access, Register> unstored;

    void settle() {
      for (const auto& [access, value] : unstored) {
        body.push_back({.kind = Kind::store, .dtype = access.dtype, .operands = {value}, .access = access});
      }
      held.clear();
      unstored.clear();
    }
  };

  [[nodiscard]] bool is_unread_scratch(const Access& access) const {
    return buffers_[access.buffer].storage == Storage::scratch && !loaded_.contains(access.buffer);
  }

  Register define(Instruction instruction, Scope& scope) {
    instruction.result = kernel_.registers++;
    return scope.body.emplace_back(std::move(instruction)).result;
  }

  Register read(const Operand& operand, Scope& scope) {
    const Access& access = operand.access;
    if (operand.kind == Operand::Kind::constant) {
      return define({.kind = Kind::constant, .dtype = access.dtype, .constant = operand.constant}, scope);
    }
    if (operand.kind == Operand::Kind::position) {
      return define({.kind = Kind::position, .dtype = access.dtype, .access = access}, scope);
    }
    if (const auto known = scope.held.find(access); known != scope.held.end()) return known->second;
    loaded_.insert(access.buffer);
    return scope.held[access] = define({.kind = Kind::load, .dtype = access.dtype, .access = access}, scope);
  }

  void write(const Statement& statement, Register value, Scope& scope) {
    scope.held[statement.result] = scope.unstored[statement.result] = value;
    stored_.emplace(statement.result, statement.extents);
  }

  void add_indirect(const Statement& statement, Scope& scope) {
    const Register offset = read(statement.operands.back(), scope);
    const Access& source = statement.operands[0].access;
    if (source.is_indirect) {
      loaded_.insert(source.buffer);
      write(
          statement,
          define({.kind = Kind::load, .dtype = source.dtype, .operands = {offset}, .access = source}, scope),
          scope);
      return;
    }
    const Register value = read(statement.operands[0], scope);
    scope.body.push_back({.kind = Kind::store,
                          .dtype = source.dtype,
                          .operands = {value, offset},
                          .access = statement.result,
                          .primitive = statement.primitive});
    stored_.emplace(statement.result, statement.extents);
  }

  void add(const Statement& statement, Scope& scope) {
    is_in_order_ = statement.kind == Statement::Kind::in_order;
    const Size items = product(statement.extents);
    auto alike = std::ranges::find(kernel_.work, items, &std::pair<Size, double>::first);
    if (alike == kernel_.work.end()) alike = kernel_.work.emplace(alike, items, 0);
    alike->second += statement.estimated_ns_per_item();
    for (const BufferId symbol : statement.symbols()) symbols_.insert(symbol);
    if (statement.result.is_indirect || statement.operands[0].access.is_indirect) {
      add_indirect(statement, scope);
      return;
    }
    Instruction step{
        .dtype = statement.result.dtype, .primitive = statement.primitive, .function = statement.function};
    if (statement.order.kind == FoldOrder::Kind::pieces) {
      step.sources = {statement.operands[0].access};
      loaded_.insert(step.sources[0].buffer);
    } else {
      for (const Operand& operand : statement.operands) step.operands.push_back(read(operand, scope));
    }
    if (statement.can_warn) step.site = statement.site;
    kernel_.can_warn = kernel_.can_warn || statement.can_warn;

    if (statement.kind == Statement::Kind::reduce) {
      add_reduction(statement, std::move(step), scope);
    } else {
      write(statement, step.primitive == Primitive::copy ? step.operands[0] : define(step, scope), scope);
    }
  }

  void add_reduction(const Statement& statement, Instruction step, Scope& scope) {
    const size_t loops = statement.extents.size();
    step.primitive = combiner_of(statement.reduction, step.dtype);
    if (statement.first_register_loop() == loops) {
      const Operand so_far = statement.first_reduced_loop() == loops
                                 ? Operand::of(identity_of(statement.reduction, step.dtype), loops)
                                 : Operand{.access = statement.result};
      step.operands.insert(step.operands.begin(), read(so_far, scope));
      write(statement, define(std::move(step), scope), scope);
      return;
    }
    step.kind = Kind::accumulate;
    step.access = statement.result;
    step.reduction = statement.reduction;
    step.first_loop = statement.first_register_loop();
    step.order = statement.order;
    step.folded_extents.assign(statement.extents.begin() + static_cast<ptrdiff_t>(step.first_loop),
                               statement.extents.end());
    step.folds_into_memory = statement.first_reduced_loop() < step.first_loop;
    if (step.folds_into_memory) loaded_.insert(step.access.buffer);
    accumulated_.insert(step.access.buffer);
    scope.body.push_back(std::move(step));
  }

  const std::vector<Buffer>& buffers_;
  Kernel& kernel_;
  std::set<BufferId> loaded_;
  std::set<BufferId> accumulated_;
  std::set<BufferId> symbols_;
  bool is_in_order_ = false;
  std::set<std::pair<Access, Extents>> stored_;
};

std::optional<SiteId> sole_site_of(std::vector<Nest> nests) {
  std::vector<Statement*> statements = statements_in(nests);
  std::erase_if(statements, [](const Statement* each) {
    return each->kind == Statement::Kind::map && each->primitive == Primitive::copy;
  });
  if (statements.size() != 1) return std::nullopt;
  const Statement& only = *statements[0];
  constexpr std::array exact{Primitive::add, Primitive::subtract, Primitive::multiply, Primitive::divide};
  const bool is_by_parts = only.primitive == Primitive::add || only.primitive == Primitive::subtract;
  const DType dtype = is_by_parts ? part_dtype(only.result.dtype) : only.result.dtype;
  const bool has_exact_flags = only.kind == Statement::Kind::map &&
                               std::ranges::count(exact, only.primitive) > 0 &&
                               (dtype == DType::float32 || dtype == DType::float64);
  return has_exact_flags && only.can_warn ? std::optional(only.site) : std::nullopt;
}

/// Within one body, stores are to different items. Across two, they may not be.
void find_writing_bodies(const Body& body, std::map<BufferId, std::set<const Body*>>& found) {
  for (const Instruction& step : body) {
    if (step.kind == Kind::store) found[step.access.buffer].insert(&body);
    if (step.kind == Kind::accumulate) found[step.access.buffer].insert(nullptr);
    find_writing_bodies(step.body, found);
  }
}

bool can_save_as_it_goes(const Kernel& kernel) {
  std::map<BufferId, std::set<const Body*>> writers;
  find_writing_bodies(kernel.body, writers);
  const auto is_stored_once = [&](const Overwrite& overwrite) {
    const Access& access = overwrite.access;
    return writers[access.buffer].size() == 1 && !access.is_indirect &&
           std::ranges::count(access.strides, Size(0)) == 0;
  };
  return kernel.can_warn && !kernel.overwrites.empty() &&
         std::ranges::all_of(kernel.overwrites, is_stored_once);
}

bool computes_floats(std::vector<Nest> nests) {
  return std::ranges::any_of(statements_in(nests), [](const Statement* each) {
    const bool moves = each->kind != Statement::Kind::reduce &&
                       (each->primitive == Primitive::copy || each->primitive == Primitive::select);
    const auto has_floats = [](const Operand& operand) { return is_inexact(operand.access.dtype); };
    return !moves && (each->primitive == Primitive::library || is_inexact(each->result.dtype) ||
                      std::ranges::any_of(each->operands, has_floats));
  });
}

}  // namespace

Kernel linearise(const Launch& launch, const std::vector<Buffer>& buffers, std::vector<bool>& written) {
  Kernel kernel{.slices = launch.slices};
  Lineariser lineariser(buffers, kernel);
  kernel.body = lineariser.body_of(launch.nests);
  lineariser.drop_unread_scratch(kernel.body);
  written.resize(buffers.size());
  lineariser.note_buffers(written);
  kernel.may_raise_flags = kernel.can_warn || computes_floats(launch.nests);
  kernel.sole_site = sole_site_of(launch.nests);
  if (kernel.sole_site) kernel.overwrites.clear();
  // What a chunk overwrites is saved by rows, so such a kernel keeps its columns together.
  if (launch.column_extent > 0 && kernel.overwrites.empty()) {
    for (Instruction& loop : kernel.body) {
      (&loop == &kernel.body.back() ? loop.body[0] : loop).is_chunked = true;
    }
    kernel.extent = kernel.body.back().body[0].extent;
    kernel.chunk_extent = launch.column_extent;
  } else if (launch.chunk_extent > 0) {
    kernel.body.back().is_chunked = true;
    kernel.extent = kernel.body.back().extent;
    kernel.chunk_extent = launch.chunk_extent;
    kernel.chunk_count = launch.chunk_count;
    kernel.saves_as_it_goes = can_save_as_it_goes(kernel);
  }
  return kernel;
}

}  // namespace jitscope
