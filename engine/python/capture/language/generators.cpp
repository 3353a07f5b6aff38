#include "engine/python/capture/language/generators.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/python/capture/language/inlining.h"
#include "engine/python/capture/language/instructions.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/operators.h"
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

class GeneratorRun {
 public:
  GeneratorRun(Tracer& tracer, const var::Generator& generator)
      : tracer_(tracer), frames_(tracer.path.frames) {
    const BorrowedPath borrowed(tracer_.path, frames_);
    push_frame(tracer_, {generator.function, {generator.source}});
    depth_ = tracer_.path.frames.size();
  }

  /// Null at its end.
  Var next() {
    const BorrowedPath borrowed(tracer_.path, frames_);
    while (true) {
      const BytecodeInstruction& step = fetch();
      if (step.opcode == Opcode::yield_value) {
        return std::exchange(frame().stack.back(), tracer_.constant(py::none()));
      }
      if (step.opcode == Opcode::return_value && tracer_.path.frames.size() == depth_) return nullptr;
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
    Var top = frame().stack.back();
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

  bool takes_jump(const BytecodeInstruction& step) {
    switch (step.opcode) {
      case Opcode::jump_if_true: return holds(truth_of(tracer_, pop()));
      case Opcode::jump_if_false: return !holds(truth_of(tracer_, pop()));
      case Opcode::jump_if_none: return tracer_.is_none(pop());
      case Opcode::jump_if_not_none: return !tracer_.is_none(pop());
      case Opcode::next_or_jump: break;
      default: return true;
    }
    Var iterator = frame().stack.back();
    if (items_left(tracer_, iterator).value_or(INT64_MAX) > most_unrolled_iterations ||
        reads_open_sequence(tracer_, iterator)) {
      throw Unsupported(Why::generator_too_long);
    }
    const bool has_ended = !holds(has_next(tracer_, iterator));
    if (has_ended) {
      pop();
    } else {
      frame().stack.push_back(take_next(tracer_, iterator));
    }
    return has_ended;
  }

  Tracer& tracer_;
  /// Its consumer's frames, then its own, then those of its calls.
  std::vector<Frame> frames_;
  size_t depth_ = 0;
  py::object keyword_names_;
};

/// Whether nothing but the loading of further arguments comes before an instruction that takes many items.
bool leads_to_consumer(const Frame& frame) {
  constexpr std::array loads{Opcode::push_null, Opcode::load_constant, Opcode::load_local,
                             Opcode::load_from_cell};
  constexpr std::array consumers{Opcode::call, Opcode::call_unpacked, Opcode::list_extend, Opcode::unpack,
                                 Opcode::unpack_with_star};
  int next = frame.next;
  while (std::ranges::count(loads, (*frame.code)[next].opcode) > 0) ++next;
  return std::ranges::count(consumers, (*frame.code)[next].opcode) > 0;
}

/// Whether the program could still get at it, and so see how far it has run.
bool is_still_reachable(Tracer& tracer, Var generator) {
  bool is_reached = false;
  const auto look_in = [&](Var root) {
    is_reached = is_reached || tracer.path.reaches(root, [&](Var each) { return each == generator; });
  };
  tracer.path.for_each_root(look_in);
  std::ranges::for_each(parts_of(generator->state), look_in);
  return is_reached;
}

}  // namespace

Var make_generator(Tracer& tracer, Var function, Var source) {
  if (tracer.path.frames.empty() || !leads_to_consumer(tracer.path.frames.back())) {
    throw Unsupported(Why::generator_kept);
  }
  return tracer.make(var::Generator{function, source});
}

void run_generator(Tracer& tracer, Var generator, const std::function<void(Var)>& take) {
  if (is_still_reachable(tracer, generator)) {
    throw Unsupported(Why::generator_kept);
  }
  // Starts a new block, so that the generator's checks follow no store.
  if (tracer.builder.has_stored()) tracer.builder.exit_for_check(Why::generator_check);
  GeneratorRun run(tracer, std::get<var::Generator>(generator->state));
  while (Var item = run.next()) take(item);
}

Var used_up(Tracer& tracer, Var variable) {
  if (!std::holds_alternative<var::Generator>(variable->state)) return variable;
  Vars items;
  run_generator(tracer, variable, [&](Var item) { items.push_back(item); });
  return tracer.tuple(std::move(items));
}

}  // namespace jitscope::python
