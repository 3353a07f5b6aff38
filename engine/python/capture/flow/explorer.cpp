#include "engine/python/capture/flow/explorer.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "engine/core/clock.h"
#include "engine/python/capture/flow/exits.h"
#include "engine/python/capture/flow/like_paths.h"
#include "engine/python/capture/flow/loops.h"
#include "engine/python/capture/flow/onlookers.h"
#include "engine/python/capture/language/error_states.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/capture/language/instructions.h"
#include "engine/python/capture/language/item_stores.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/mixed_locals.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using O = Opcode;
using ExitKind = ExitPlan::Kind;

constexpr int64_t most_instructions = 200'000;
/// At the clock. A capture that is any shorter always ends.
constexpr int64_t groups_between_looks = 256;
/// Leaves the builder room to finish the paths that are open.
constexpr size_t most_nodes = Builder::most_nodes * 3 / 4;
constexpr size_t most_paths_at_one_place = 8;
constexpr size_t most_lengths_of_a_list = 2;
/// Past this, following the other paths would only add more such exits.
constexpr int most_paths_turned_away = 16;

/// The graph must end before the current group, for the sake of other threads.
struct TakeBack {};

/// Whether nothing but an exception can come of this instruction.
bool leads_to_raise(const Code& code, int instruction) {
  while (!code[instruction].is_jump() && code[instruction].opcode != O::return_value &&
         code[instruction].opcode != O::raise) {
    ++instruction;
  }
  return code[instruction].opcode == O::raise;
}

/// `array.resize` refuses an array that anything but the frame refers to.
bool counts_references(Var variable) {
  const auto* method = variable == nullptr ? nullptr : std::get_if<var::Method>(&variable->state);
  return method != nullptr && method->name == "resize";
}

class Explorer {
 public:
  explicit Explorer(Tracer& tracer)
      : tracer_(tracer),
        builder_(tracer.builder),
        path_(tracer.path),
        threads_(tracer),
        loops_(tracer, threads_) {
    builder_.exit_for_check = [this](const Reason& failure) { return exit_for_check(failure); };
  }

  ThreadSafety::Needs run() {
    suspend(false);
    while (!waiting_.empty()) {
      for (Path& path : join(std::move(waiting_.extract(waiting_.begin()).mapped()))) {
        take_up(std::move(path));
        if (!goes_on_in_taken_loop()) continue;
        const Loops::Outcome outcome = loops_.arrive();
        if (!outcome.cut.empty()) {
          leave(ExitKind::resumes, outcome.cut);
        } else if (!outcome.has_ended) {
          path_.restore_contents();
          path_.contents.clear();
          trace();
        }
      }
    }
    ThreadSafety::Needs needs = threads_.finish();
    tracer_.dropped_locals.keep_what_is_missed(tracer_.hints);
    return needs;
  }

 private:
  Frame& frame() { return path_.frames.back(); }

  /// Paths wait in the order of the code, so that all which can meet at a place do. One that jumps back waits
  /// for the rest of its loop.
  void suspend(bool has_jumped_back) {
    Frame& top = frame();
    top.current = top.next;
    std::erase_if(top.loops, [&](const OpenLoop* loop) {
      return top.current < loop->location.back() || top.current > loop->end;
    });
    Location turn = path_.location();
    for (int& instruction : turn) instruction *= 2;
    if (has_jumped_back) {
      turn.back() = 2 * top.code->end_of_loop(top.current).value() + 1;
      turn.push_back(-top.current);
    }
    path_.block = builder_.block();
    path_.save_contents();
    waiting_[turn].push_back(path_);
  }

  void take_up(Path path) {
    path_ = std::move(path);
    path_.restore_contents();
    builder_.enter(path_.block);
  }

  /// Leaves the graph if only the frame of the taken loop can go on from here.
  bool hands_back() {
    const TakenLoop* loop = frame().code->taken_loop();
    if (loop == nullptr || !loop->needs_its_frame[frame().current]) return false;
    leave(ExitKind::hands_back, Why::loop_is_left);
    return true;
  }

  /// Each time that a graph comes round to the loop at whose head it started, it counts down to the end of
  /// its batch. Any other graph ends there.
  bool goes_on_in_taken_loop() {
    const TakenLoop* loop = frame().code->taken_loop();
    const bool is_the_start = !std::exchange(has_started_, true);
    if (loop == nullptr || frame().current != loop->head) return !hands_back();
    Var& countdown = frame().locals[loop->countdown()];
    if (is_the_start) {
      starts_at_head_ = true;
      tracer_.guard_type(countdown);
      countdown = tracer_.make(var::Runtime{tracer_.input_for(countdown, DType::int64)});
      return true;
    }
    if (!starts_at_head_) {
      leave(ExitKind::hands_back, Why::loop_is_left);
      return false;
    }
    const Size left = builder_.size_of(std::get<var::Runtime>(countdown->state).id) - 1;
    countdown = tracer_.make(var::Runtime{builder_.integer(left)});
    const BlockId done = builder_.new_block();
    const BlockId more = builder_.new_block();
    builder_.end_block(Branch{builder_.compare(Primitive::less, 0, left), more, done});
    builder_.enter(done);
    leave(ExitKind::hands_back, Why::loop_is_left);
    builder_.enter(path_.block = more);
    return true;
  }

  std::vector<Path> join(std::vector<Path> paths) {
    if (paths.size() == 1) return paths;
    for (Path& path : paths) drop_dead_locals(tracer_, path);
    std::vector<LikePaths> groups = group_like_paths(tracer_, std::move(paths));
    // A filter in an unrolled loop would give a version for each length.
    for (size_t other = 1; groups.size() > most_lengths_of_a_list && other < groups.size(); ++other) {
      make_growing_lists_real(tracer_, groups[0].members[0], groups[other].members[0], true);
      make_growing_lists_real(tracer_, groups[other].members[0], groups[0].members[0], true);
    }
    const bool ends_all =
        groups.size() > most_paths_at_one_place && paths_turned_away_ >= most_paths_turned_away;
    std::vector<Path> joined;
    for (LikePaths& group : groups) {
      Path path =
          group.members.size() == 1 ? std::move(group.members[0]) : merged(group.members, group.varying);
      if (joined.size() < most_paths_at_one_place && !ends_all) {
        joined.push_back(std::move(path));
        continue;
      }
      ++paths_turned_away_;
      take_up(std::move(path));
      leave(ExitKind::splits, Why::branches_change_types);
    }
    return joined;
  }

  Path merged(const std::vector<Path>& members, const std::set<Route>& varying) {
    Join join = make_join(tracer_, members[0], varying);
    for (const Path& member : members) jump_to(tracer_, join, member);
    join.path.has_worked = std::ranges::any_of(members, &Path::has_worked);
    join.path.has_worked_long = std::ranges::any_of(members, &Path::has_worked_long);
    return std::move(join.path);
  }

  /// Runs the path until it leaves the graph, or comes to where it might meet another. One that `has_forked`
  /// on a Mixed may meet the others at the next line, or before the next such fork.
  void trace(bool has_forked = false) {
    show_items_of_path(tracer_);
    const size_t depth = path_.frames.size();
    const int line = frame().line();
    for (bool may_meet = false, has_moved = false; !may_meet; has_moved = true) {
      if (!begin_group()) return;
      try {
        may_meet = run_group();
      } catch (const TakeBack&) {
        take_group_back();
        return leave(ExitKind::resumes, Why::threads_and_long_work);
      } catch (const ReadsMixed& read) {
        take_group_back();
        if (has_forked && has_moved) return suspend(false);
        return trace_each_alternative(read.variable);
      } catch (const NeedsConstant& error) {
        loops_.unroll_if_possible();
        for (const Slot list : tracer_.outside.opened_lists) close_list(tracer_, list);
        if (tracer_.has_input_sizes() && !tracer_.starts_in_loop() &&
            !std::exchange(tracer_.hints.fixes_sizes, true)) {
          throw Retrace{};
        }
        return leave_to_python(error.reason);
      } catch (const Unsupported& error) {
        return leave_to_python(error.reason);
      } catch (py::error_already_set& error) {
        if (!error.matches(PyExc_Exception)) throw;
        const std::string type = reinterpret_cast<PyTypeObject*>(error.type().ptr())->tp_name;
        return leave_to_python(error.matches(PyExc_FloatingPointError) ? Reason(Why::constant_op_warns)
                                                                       : Reason(Why::op_raises, type));
      }
      if (path_.frames.empty()) return;
      may_meet = may_meet || frame().code->is_jump_target(frame().next) || choice_on_top() != nullptr ||
                 (has_forked && path_.frames.size() == depth && (*frame().code)[frame().next].line != line);
    }
    suspend_each_choice(std::exchange(has_jumped_back_, false));
  }

  /// None of these paths may wait before it has used the value, or they would join again.
  void trace_each_alternative(Var variable) {
    const var::Mixed mixed = std::get<var::Mixed>(variable->state);
    const Size tag = size_of(tracer_, mixed.tag, "a type");
    path_.save_contents();
    for (Var alternative : mixed.alternatives) {
      const auto go_on = [&] {
        path_.restore_contents();
        path_.contents.clear();
        path_.for_each_root([&](Var& root) { root = root == variable ? alternative : root; });
        trace(true);
      };
      const LocalType type = *local_types_of(tracer_, alternative).begin();
      if (tag == type || alternative == mixed.alternatives.back()) return go_on();
      if (!tag.is_constant()) fork(builder_.compare(Primitive::equal, tag, type), true, go_on);
    }
  }

  const var::Choice* choice_on_top() {
    Var top = frame().stack.empty() ? nullptr : frame().stack.back();
    return top == nullptr ? nullptr : std::get_if<var::Choice>(&top->state);
  }

  void suspend_each_choice(bool has_jumped_back) {
    while (const var::Choice* choice = choice_on_top()) {
      fork(choice->condition, false, [&] {
        frame().stack.back() = choice->if_false;
        suspend_each_choice(has_jumped_back);
      });
      frame().stack.back() = choice->if_true;
    }
    suspend(has_jumped_back);
  }

  /// The run still holds such an object, so only leaving the graph lets it die when it should.
  bool has_let_go_of_a_mortal() {
    return std::ranges::any_of(path_.mortals, [&](Slot mortal) {
      bool is_held = false;
      path_.for_each_root([&](Var root) { is_held = is_held || (root != nullptr && root->slot == mortal); });
      return !is_held;
    });
  }

  /// False if the path has ended instead.
  bool begin_group() {
    frame().current = frame().next;
    if (hands_back()) return false;
    if (++tracer_.hints.groups % groups_between_looks == 0 && thread_time_ns() > tracer_.hints.deadline_ns) {
      throw TracedTooMuch{};
    }
    // Python could not take over a frame whose cells are still to be made.
    const bool can_stop = (*frame().code)[frame().current].opcode != O::make_cell;
    if (can_stop && (++instructions_ > most_instructions || builder_.node_count() > most_nodes)) {
      loops_.stop_unrolling();
      leave(ExitKind::resumes, Why::graph_too_large);
      return false;
    }
    if (can_stop && has_let_go_of_a_mortal()) {
      leave(ExitKind::resumes, Why::finaliser);
      return false;
    }
    if (can_stop && threads_.must_leave_before_group()) {
      leave(ExitKind::resumes, Why::threads_and_long_work);
      return false;
    }
    if (const auto [around, is_new] = tracer_.trips.around.try_emplace(builder_.block()); is_new) {
      for (const Frame& each : path_.frames) {
        for (const OpenLoop* loop : each.loops) around->second.push_back(loop->number);
      }
    }
    frame_at_start_ = frame();
    stores_at_start_ = path_.stores;
    tracer_.undo.clear();
    tracer_.counted_in_group.clear();
    builder_.mark();
    if (can_stop && !checkpoints_.contains(builder_.block())) take_checkpoint();
    return true;
  }

  /// Gives whether the path may have met another.
  bool run_group() {
    bool may_meet = false;
    py::object keyword_names;
    do {
      const BytecodeInstruction& step = (*frame().code)[frame().next++];
      if (step.opcode == O::return_value) {
        leave_frame();
        return true;
      }
      if (step.is_jump()) {
        may_meet = true;
        if (take_jump(step)) return true;
      } else {
        threads_.note_instruction(step);
        execute(tracer_, step, keyword_names);
      }
    } while (!(*frame().code)[frame().next].starts_group());
    if (!may_meet && threads_.must_take_group_back()) throw TakeBack{};
    Var top = frame().stack.empty() ? nullptr : frame().stack.back();
    if (const auto* call = top == nullptr ? nullptr : std::get_if<var::Entering>(&top->state)) {
      frame().stack.pop_back();
      push_frame(tracer_, *call, [this](const Frame& each) { return has_other_ways(each); });
    }
    path_.has_worked = path_.has_worked || builder_.has_worked_since_mark();
    for (const FunctionId callee : tracer_.counted_in_group) {
      tracer_.counted_calls[builder_.block()].push_back(callee);
    }
    return may_meet;
  }

  /// Whether a path that forked in this call of a function has not joined the current one again.
  [[nodiscard]] bool has_other_ways(const Frame& of) const {
    const auto is_in_it = [&](const Path& path) {
      return std::ranges::count(path.frames, of.scope, &Frame::scope) > 0;
    };
    return left_scopes_.contains(of.scope) || std::ranges::any_of(waiting_, [&](const auto& turn) {
             return std::ranges::any_of(turn.second, is_in_it);
           });
  }

  Var pop() {
    Var top = frame().stack.back();
    frame().stack.pop_back();
    return top;
  }

  void leave_frame() {
    Var result = pop();
    left_scopes_.insert(frame().scope);
    if (path_.frames.size() > 1) {
      path_.frames.pop_back();
      frame().stack.push_back(result);
      return;
    }
    builder_.end_block(Leave{add_exit(tracer_, ExitKind::returns, snapshot_result(tracer_, result), {})});
    path_.frames.clear();
  }

  /// Gives whether the current path has jumped. If only the run can tell, another path has.
  bool take_jump(const BytecodeInstruction& step) {
    const bool is_loop = step.opcode == O::next_or_jump;
    const bool jumps_if =
        step.opcode == O::jump || step.opcode == O::jump_if_true || step.opcode == O::jump_if_none;
    Var condition = nullptr;
    if (step.opcode == O::jump_if_true || step.opcode == O::jump_if_false) {
      condition = truth_of(tracer_, unmixed(pop()));
    } else {
      condition =
          is_loop ? has_next(tracer_, iterator_in(frame().stack))
                  : tracer_.constant(py::bool_(step.opcode == O::jump || tracer_.is_none(unmixed(pop()))));
    }
    const auto jump = [&] {
      if (is_loop) frame().stack.resize(frame().stack.size() - loop_slots);
      return std::exchange(frame().next, step.argument) > step.argument;
    };
    if (const auto* open = tracer_.as<var::Runtime>(condition)) {
      fork(open->id, jumps_if, [&] { suspend(jump()); });
    } else if (truth(tracer_, condition) == jumps_if) {
      has_jumped_back_ = jump();
      return true;
    }
    if (is_loop) frame().stack.push_back(take_next(tracer_, iterator_in(frame().stack)));
    return false;
  }

  /// `diverge` continues another path, on which the condition is `other_if`, and suspends it.
  void fork(ValueId condition, bool other_if, const std::function<void()>& diverge) {
    const BlockId other = builder_.new_block();
    const BlockId own = builder_.new_block();
    builder_.end_block(other_if ? Branch{condition, other, own} : Branch{condition, own, other});
    path_.has_branched = path_.has_worked = true;
    Path before = path_;
    builder_.enter(other);
    diverge();
    path_ = std::move(before);
    builder_.enter(own);
  }

  void take_checkpoint() {
    std::optional<Snapshot>& checkpoint = checkpoints_[builder_.block()];
    try {
      checkpoint = snapshot_frames(tracer_, DeadLocals::dropped);
    } catch (const Unsupported&) {
      checkpoint.reset();  // That matters only if a check needs it.
    }
  }

  /// Between the state now and that at the start of the group. Doing it twice changes nothing.
  void exchange_with_start(bool backwards) {
    std::swap(frame(), frame_at_start_);
    std::swap(path_.stores, stores_at_start_);
    if (backwards) {
      tracer_.undo.undo();
    } else {
      tracer_.undo.redo();
    }
  }

  ExitId exit_for_check(const Reason& failure) {
    if (builder_.has_stored()) {
      builder_.split_block();
      exchange_with_start(true);
      take_checkpoint();
      exchange_with_start(false);
    }
    note_onlookers_in_handlers(tracer_);
    const std::optional<Snapshot>& checkpoint = checkpoints_.at(builder_.block());
    if (!checkpoint) throw Unsupported(Why::object_nesting);
    return add_exit(tracer_, ExitKind::finishes, *checkpoint, failure);
  }

  void leave(ExitKind kind, const Reason& reason, DeadLocals dead_locals = DeadLocals::kept) {
    if (dead_locals == DeadLocals::kept) note_onlookers(tracer_);
    if (reason.code() != Why::raise_statement) {
      for (const Frame& each : path_.frames) left_scopes_.insert(each.scope);
    }
    if (kind == ExitKind::steps) note_step_in_error_state(tracer_);
    const Snapshot snapshot = snapshot_frames(tracer_, dead_locals);
    builder_.end_block(Leave{add_exit(tracer_, kind, snapshot, reason)});
  }

  void take_group_back() {
    exchange_with_start(true);
    builder_.roll_back();
  }

  void leave_to_python(const Reason& reason) {
    leave_library_to_python(tracer_);
    take_group_back();
    const Code& code = *frame().code;
    if (leads_to_raise(code, frame().current)) {
      leave(ExitKind::finishes, Why::raise_statement, DeadLocals::dropped);
      return;
    }
    loops_.unroll_bulky();
    const bool comes_back = code[frame().current].can_step && !code.needs_one_frame() &&
                            std::ranges::none_of(frame().stack, counts_references);
    leave(comes_back ? ExitKind::steps : ExitKind::finishes, reason);
  }

  Tracer& tracer_;
  Builder& builder_;
  Path& path_;
  ThreadSafety threads_;
  Loops loops_;
  std::map<Location, std::vector<Path>> waiting_;
  /// The state in which each block starts, for its checks to go back to.
  std::map<BlockId, std::optional<Snapshot>> checkpoints_;
  /// The calls that some path has returned from, or left the graph in.
  std::set<uint32_t> left_scopes_;
  Frame frame_at_start_;
  std::vector<AttributeStore> stores_at_start_;
  bool has_started_ = false;
  bool starts_at_head_ = false;
  bool has_jumped_back_ = false;
  int64_t instructions_ = 0;
  int paths_turned_away_ = 0;
};

}  // namespace

ThreadSafety::Needs explore(Tracer& tracer) { return Explorer(tracer).run(); }

}  // namespace jitscope::python
