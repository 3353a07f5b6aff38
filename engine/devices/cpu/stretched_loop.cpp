#include "engine/devices/cpu/stretched_loop.h"

#include "engine/devices/cpu/vector_loop.h"

namespace jitscope::cpu {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Value;

/// Fewer do not repay the search.
constexpr int64_t least_iterations = 6;
/// The first and the last iteration often stand alone, and so does the test that ends the loop.
constexpr int64_t usual_misses = 4;
constexpr int64_t most_counted_misses = 64;
constexpr int64_t entries_per_miss = 4;
constexpr int64_t iterations_per_miss = 32;

}  // namespace

StretchedLoop::StretchedLoop(Lanes& lanes, ControlMemory& memory, const Schedule& schedule,
                             CountedLoop its_loop)
    : loop(std::move(its_loop)),
      lanes_(lanes),
      ir_(lanes.ir),
      memory_(memory),
      schedule_(schedule),
      entry_(lanes.new_block()),
      back_(lanes.new_block()),
      until_attempt_(lanes.variable(ir_.getInt64Ty())),
      misses_(memory.new_cell(ir_.getInt64(-usual_misses))),
      entries_skipped_(memory.new_cell(ir_.getInt64(0))) {}

void StretchedLoop::emit_ways_in(llvm::BasicBlock* attempt, llvm::BasicBlock* general_head) {
  const auto count_down = [&](llvm::AllocaInst* variable) {
    Value* left = ir_.CreateSub(lanes_.read(variable), ir_.getInt64(1));
    ir_.CreateStore(left, variable);
    return ir_.CreateIsNeg(left);
  };
  ir_.SetInsertPoint(entry_);
  ir_.CreateStore(ir_.getInt64(iterations_per_miss), until_attempt_);
  ir_.CreateCondBr(count_down(entries_skipped_), attempt, general_head);
  ir_.SetInsertPoint(back_);
  ir_.CreateCondBr(count_down(until_attempt_), attempt, general_head);
}

void StretchedLoop::emit_note_of_length(Value* iterations) {
  Value* one_more = ir_.CreateBinaryIntrinsic(id::smin, ir_.CreateAdd(lanes_.read(misses_), ir_.getInt64(1)),
                                              ir_.getInt64(most_counted_misses));
  Value* misses = ir_.CreateSelect(ir_.CreateICmpSLT(iterations, ir_.getInt64(least_iterations)), one_more,
                                   ir_.getInt64(-usual_misses));
  ir_.CreateStore(misses, misses_);
  ir_.CreateStore(ir_.CreateMul(misses, ir_.getInt64(entries_per_miss)), entries_skipped_);
  ir_.CreateStore(ir_.CreateMul(misses, ir_.getInt64(iterations_per_miss)), until_attempt_);
}

unsigned StretchedLoop::emit(llvm::BasicBlock* general_head, const Hooks& hooks) {
  llvm::BasicBlock* attempt = lanes_.new_block();
  emit_ways_in(attempt, general_head);
  ir_.SetInsertPoint(attempt);
  Stretch stretch(lanes_, memory_, schedule_, loop);
  IterationRange rest;
  lanes_.emit_if(ir_.CreateICmpSGE(stretch.iterations(), ir_.getInt64(least_iterations)), [&] {
    rest = emit_vector_loop(lanes_, memory_, schedule_, loop, stretch);
    hooks.forget_stores();
    lanes_.emit_if(ir_.CreateICmpSLT(rest.begin, rest.end), [&] {
      Recurrences recurrences(lanes_, schedule_, loop, stretch, rest.begin);
      lanes_.emit_for(rest.begin, rest.end, 1, [&](Value* number) {
        llvm::BasicBlock* next = lanes_.new_block();
        recurrences.begin_iteration();
        hooks.emit_iteration({loop, stretch, recurrences, number, next});
        ir_.SetInsertPoint(next);
      });
    });
    for (const auto& [counter, step] : loop.counters) {
      memory_.write(counter, stretch.at(stretch.line_of(counter), rest.end));
    }
    hooks.emit_count(rest.end);
  });
  emit_note_of_length(stretch.iterations());
  // The general code polls, and takes the iteration at which something changes.
  ir_.CreateBr(general_head);
  return rest.width;
}

}  // namespace jitscope::cpu
