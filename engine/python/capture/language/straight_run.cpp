#include "engine/python/capture/language/straight_run.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/capture/language/instructions.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/mixed_locals.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Lends the path other frames. A swap, so that the instruction in progress keeps its references.
class BorrowedPath {
 public:
  BorrowedPath(Path& path, std::vector<Frame>& frames) : path_(path), frames_(frames) {
    path_.frames.swap(frames_);
  }
  BorrowedPath(const BorrowedPath&) = delete;
  BorrowedPath& operator=(const BorrowedPath&) = delete;
  ~BorrowedPath() { path_.frames.swap(frames_); }

 private:
  Path& path_;
  std::vector<Frame>& frames_;
};

class StraightRun {
 public:
  StraightRun(Tracer& tracer, const var::Entering& call) : tracer_(tracer), frames_(tracer.path.frames) {
    const BorrowedPath borrowed(tracer_.path, frames_);
    push_frame(tracer_, call);
    depth_ = tracer_.path.frames.size();
  }

  /// What it has returned.
  Var result = nullptr;

  /// What it yields next, or null at its end.
  Var next() {
    const BorrowedPath borrowed(tracer_.path, frames_);
    while (true) {
      const BytecodeInstruction& step = fetch();
      if (step.opcode == Opcode::yield_value) {
        return unmixed(std::exchange(frame().stack.back(), tracer_.constant(py::none())));
      }
      if (step.opcode == Opcode::return_value && tracer_.path.frames.size() == depth_) {
        result = pop();
        return nullptr;
      }
      follow(step);
      // A check that failed later would have Python write again.
      if (tracer_.builder.has_stored()) {
        throw Unsupported(Why::generator_writes);
      }
    }
  }

 private:
  Frame& frame() { return tracer_.path.frames.back(); }

  Var pop() {
    Var top = unmixed(frame().stack.back());
    frame().stack.pop_back();
    return top;
  }

  const BytecodeInstruction& fetch() {
    if (!tracer_.unrolling.take_instruction_in_generator()) {
      throw Unsupported(Why::generator_too_large);
    }
    const BytecodeInstruction& step = (*frame().code)[frame().next];
    if (step.starts_group()) frame().current = frame().next;
    ++frame().next;
    return step;
  }

  [[noreturn]] static void refuse_branch() { throw Unsupported(Why::generator_branches); }

  void follow(const BytecodeInstruction& step) {
    if (step.opcode == Opcode::return_value) {
      Var result = pop();
      tracer_.path.frames.pop_back();
      frame().stack.push_back(result);
    } else if (step.is_jump()) {
      if (takes_jump(step)) frame().next = step.argument;
    } else {
      execute(tracer_, step, keyword_names_);
      Var top = frame().stack.empty() ? nullptr : frame().stack.back();
      if (top != nullptr && std::holds_alternative<var::Choice>(top->state)) refuse_branch();
      if (const auto* call = top == nullptr ? nullptr : std::get_if<var::Entering>(&top->state)) {
        pop();
        push_frame(tracer_, *call);
      }
    }
  }

  bool holds(Var condition) {
    if (tracer_.as<var::Runtime>(condition) != nullptr) refuse_branch();
    return truth(tracer_, condition);
  }

  /// For `a or b` and `a and b`, where `b` only names a scalar like `a`: takes both ways, and selects.
  void skip_if(ValueId condition, bool skips_if, int target) {
    constexpr std::array harmless{Opcode::pop, Opcode::load_local, Opcode::load_constant,
                                  Opcode::load_attribute};
    const Vars skipped = frame().stack;
    const size_t depth = tracer_.path.frames.size();
    if (target < frame().next || skipped.empty()) refuse_branch();
    while (frame().next < target) {
      const BytecodeInstruction& step = fetch();
      if (std::ranges::count(harmless, step.opcode) == 0) refuse_branch();
      follow(step);
      if (tracer_.path.frames.size() != depth) refuse_branch();
    }
    Vars& stack = frame().stack;
    const std::optional<ScalarType> type = scalar_type_of(tracer_, skipped.back());
    if (stack.size() != skipped.size() || !std::equal(stack.begin(), stack.end() - 1, skipped.begin()) ||
        !type || scalar_type_of(tracer_, stack.back()) != type) {
      refuse_branch();
    }
    Var if_true = skips_if ? skipped.back() : stack.back();
    Var if_false = skips_if ? stack.back() : skipped.back();
    const ValueId value = tracer_.builder.scalar(
        Primitive::select,
        {condition, scalar_value_of(tracer_, if_true), scalar_value_of(tracer_, if_false)});
    stack.back() = chosen_scalar(tracer_, value, condition, if_true, if_false);
  }

  bool takes_jump(const BytecodeInstruction& step) {
    switch (step.opcode) {
      case Opcode::jump_if_true:
      case Opcode::jump_if_false: {
        Var condition = truth_of(tracer_, pop());
        const bool jumps_if = step.opcode == Opcode::jump_if_true;
        const auto* open = tracer_.as<var::Runtime>(condition);
        if (open != nullptr) skip_if(open->id, jumps_if, step.argument);
        return open == nullptr && truth(tracer_, condition) == jumps_if;
      }
      case Opcode::jump_if_none: return tracer_.is_none(pop());
      case Opcode::jump_if_not_none: return !tracer_.is_none(pop());
      case Opcode::next_or_jump: break;
      default: return true;
    }
    Var iterator = iterator_in(frame().stack);
    if (items_left(tracer_, iterator).value_or(INT64_MAX) > most_unrolled_iterations ||
        reads_open_sequence(tracer_, iterator)) {
      throw Unsupported(Why::generator_too_long);
    }
    const bool has_ended = !holds(has_next(tracer_, iterator));
    if (has_ended) {
      frame().stack.resize(frame().stack.size() - loop_slots);
    } else {
      frame().stack.push_back(take_next(tracer_, iterator));
    }
    return has_ended;
  }

  Tracer& tracer_;
  /// Its caller's frames, then its own, then those of its calls.
  std::vector<Frame> frames_;
  size_t depth_ = 0;
  py::object keyword_names_;
};

}  // namespace

Var run_straight(Tracer& tracer, const var::Entering& call, const std::function<void(Var)>& take) {
  // Starts a new block, so that its checks follow no store.
  if (tracer.builder.has_stored()) tracer.builder.exit_for(Why::generator_check);
  StraightRun run(tracer, call);
  while (Var item = run.next()) take(item);
  return run.result;
}

Var call_straight(Tracer& tracer, Var function, const Arguments& arguments, const std::string& callee) {
  const auto refuse = [&] { throw Unsupported(Why::not_straight, callee); };
  if (tracer.as<var::Function>(function) == nullptr) refuse();
  const auto* entering = std::get_if<var::Entering>(&call(tracer, function, arguments)->state);
  if (entering == nullptr) refuse();
  const std::vector<AttributeStore> stores = tracer.path.stores;
  Var result = nullptr;
  try {
    result = run_straight(tracer, *entering, [&](Var /*item*/) { refuse(); });
  } catch (Unsupported& error) {
    constexpr std::array own{Why::generator_branches, Why::generator_writes, Why::generator_too_long,
                             Why::generator_too_large};
    if (std::ranges::count(own, error.reason.code()) > 0) refuse();
    throw;
  }
  if (!std::ranges::equal(stores, tracer.path.stores, {}, &AttributeStore::value, &AttributeStore::value)) {
    refuse();
  }
  return result;
}

}  // namespace jitscope::python
