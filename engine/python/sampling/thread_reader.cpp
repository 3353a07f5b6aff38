#include "engine/python/sampling/thread_reader.h"

#include <algorithm>
#include <ranges>

#include "engine/python/sampling/frame_directory.h"
#include "engine/python/sampling/graph_map.h"
#include "engine/python/sampling/process_state.h"

namespace jitscope::python {
namespace {

using Role = StackFrame::Role;

/// Of a deeper stack, the outermost frames are left out.
constexpr size_t most_frames = 2000;
constexpr int attempts_to_read = 3;

/// A thread that is about to return from these is runnable, but has no work in them.
bool only_waits(const Operation& operation) {
  return operation.name.ends_with("acquire") || operation.name.ends_with("sleep");
}

/// A forked worker still has the frames in which its parent started it, and `record` has its launcher's.
bool hides_its_callers(const KnownCode::Code& code) {
  return code.is_jitscopes ? code.name == "record_program"
                           : !code.is_users() && code.name == "BaseProcess._bootstrap";
}

}  // namespace

void ThreadReader::forget_stacks(Reading last) {
  levels_.clear();
  last_ = last;
  last_in_the_program_ = {};
}

bool ThreadReader::read_frames(const RawThread& thread) {
  frames_.clear();
  uintptr_t address = thread.frame;
  for (size_t steps = 0; address != 0 && frames_.size() < most_frames; ++steps) {
    const std::optional<RawFrame> frame = read_frame(memory_, address);
    if (!frame || steps == 3 * most_frames) return false;
    if (frame->code != 0) frames_.push_back(*frame);
    address = frame->previous;
  }
  return true;
}

KnownCode::Code* ThreadReader::code_of(const RawFrame& frame) {
  const std::optional<PyCodeObject> header = memory_.read<PyCodeObject>(frame.code);
  KnownCode::Code* code = header ? context_.codes.find(frame.code, *header) : nullptr;
  return code != nullptr && code->holds(frame) ? code : nullptr;
}

void ThreadReader::add_level(const RawFrame& frame, KnownCode::Code& code, bool is_innermost) {
  Level level = levels_.empty() || hides_its_callers(code) ? Level{} : levels_.back();
  level.frame = frame;
  if (code.has_started(frame) || is_innermost) {
    level.stack = context_.stacks.push(level.stack, context_.codes.frame_of(code, frame));
    level.is_importing =
        !code.is_users() && (level.is_importing || context_.stacks.table.leaf(level.stack).is_importing());
  }
  levels_.push_back(level);
}

/// False if a frame was torn. Only those that differ from the last reading's are looked up.
bool ThreadReader::update_levels() {
  size_t depth = 0;
  const auto frame_at = [&](size_t level) -> const RawFrame& { return frames_[frames_.size() - 1 - level]; };
  while (depth + 1 < std::min(frames_.size(), levels_.size()) && levels_[depth].frame == frame_at(depth)) {
    ++depth;
  }
  levels_.resize(depth);
  for (; depth < frames_.size(); ++depth) {
    KnownCode::Code* code = code_of(frame_at(depth));
    if (code == nullptr) return false;
    if (depth > 0 && code->has_returned(frame_at(depth))) break;
    add_level(frame_at(depth), *code, depth + 1 == frames_.size());
  }
  return true;
}

/// The running frame that lies just after the caller's, or after a stand-in's that does.
std::optional<RawFrame> ThreadReader::callee_of(const RawFrame& caller, const KnownCode::Code& code) {
  uintptr_t address = address_after(caller, code.slots);
  for (int frames = 0; frames < 2 && !caller.is_generator; ++frames) {
    const std::optional<RawFrame> next = read_frame(memory_, address);
    if (!next || next->code == 0) break;
    if (next->previous != caller.address) {
      const std::optional<RawFrame> call_from_c = read_frame(memory_, next->previous);
      if (!call_from_c || call_from_c->code != 0 || call_from_c->previous != caller.address) break;
    }
    const KnownCode::Code* its_code = code_of(*next);
    if (its_code == nullptr || its_code->has_returned(*next)) break;
    if (its_code->has_started(*next)) return next;
    address = address_after(*next, its_code->slots);
  }
  return std::nullopt;
}

/// The frames are copied a microsecond or more after the pointer to the innermost, and many calls take less.
/// So the copy itself decides: frames that have returned are dropped above, and those that have started are
/// added here.
/// False if it ends at a call whose frame is not there.
bool ThreadReader::follow_calls() {
  while (!levels_.empty() && levels_.size() < most_frames) {
    const RawFrame top = levels_.back().frame;
    KnownCode::Code* code = code_of(top);
    if (code == nullptr) break;
    const Operation* operation = code->operation_of(top);
    const bool is_calling = operation == nullptr
                                ? code->is_inside_an_instruction(top)
                                : context_.operands.calls_python(memory_, *code, top, *operation);
    const std::optional<RawFrame> callee = is_calling ? callee_of(top, *code) : std::nullopt;
    KnownCode::Code* its_code = callee ? code_of(*callee) : nullptr;
    if (its_code == nullptr) return !is_calling;
    add_level(*callee, *its_code, true);
  }
  return true;
}

std::optional<RawThread> ThreadReader::read_whole_stack() {
  // A generator that yields cuts its link to its caller. To read again would then favour the caller, so the
  // generator is put back on top of what the next attempt finds.
  std::optional<RawFrame> generator;
  for (int attempt = 0; attempt < attempts_to_read; ++attempt) {
    memory_.retake();
    const std::optional<RawThread> thread = read_thread(memory_, state_);
    if (!thread || !read_frames(*thread)) continue;
    if (!frames_.empty() && frames_.back().is_generator && frames_.size() < most_frames) {
      if (!generator) generator = frames_.front();
      continue;
    }
    if (generator && std::ranges::count(frames_, generator->address, &RawFrame::address) == 0) {
      frames_.insert(frames_.begin(), *generator);
    }
    if (update_levels()) return thread;
    generator.reset();
  }
  return std::nullopt;
}

ThreadReader::Reading ThreadReader::in_the_engine(const Level& top, ThreadActivity::State state,
                                                  uint32_t step) {
  FrameDirectory& directory = FrameDirectory::shared();
  StackBuilder& stacks = context_.stacks;
  Reading reading{top.stack, TimeKind::jitscope};
  if (state.activity == Activity::graph) {
    const std::shared_ptr<GraphMap> map = directory.graph(state.subject);
    if (!map) return {stacks.push(top.stack, StackFrame{Role::kernel, "graph"}), TimeKind::graphs};
    for (const StackFrame& frame : map->sample(step)) reading.stack = stacks.push(reading.stack, frame);
    reading.kind = map->kind();
    return reading;
  }
  if (const std::optional<StackFrame> function = directory.function(state.subject)) {
    // Library frames here are the engine's own helpers.
    if (function->role == Role::user) reading.stack = stacks.table.up_to_user_line(reading.stack);
    reading.stack = stacks.push(reading.stack, *function);
  }
  reading.stack = stacks.push(reading.stack, StackFrame{Role::jitscope, job_name(state.activity)});
  return reading;
}

/// The thread ran a short callback, and was back in the engine when its frames were copied. An earlier
/// callback of the same call stands in for it, since the caller's line did no such work.
ThreadReader::Reading ThreadReader::in_a_missed_call(const Level& top) {
  const StackTable& table = context_.stacks.table;
  StackId stack = last_in_the_program_.stack;
  while (stack != empty_stack && table.nodes[stack].parent != top.stack) stack = table.nodes[stack].parent;
  if (stack != empty_stack && table.leaf(stack).is_line()) return last_in_the_program_;
  return in_the_engine(top, {Activity::side_exit}, 0);
}

bool ThreadReader::is_running(bool holds_the_lock, double busy_share) const {
  // Reading a thread's status takes as long as all the rest, so it comes last.
  if (holds_the_lock && busy_share > 0.5) return true;
  if (!holds_the_lock && busy_share < 0.02 && last_.kind == TimeKind::waiting) return false;
  const std::optional<int64_t> before = processor_time_ns(id_);
  return processor_time_ns(id_) != before || is_runnable(id_);
}

ThreadReader::Reading ThreadReader::in_the_program(const Level& top, bool holds_the_lock, double busy_share) {
  KnownCode::Code* code = code_of(top.frame);
  if (code == nullptr) return last_;
  const Operation* operation = code->operation_of(top.frame);
  const OperandReader::Operands operands =
      operation == nullptr ? OperandReader::Operands{}
                           : context_.operands.read(memory_, *code, top.frame, *operation);
  const bool is_in_c =
      operation != nullptr && (operands.is_native || (operation->is_call && !operands.calls_python));

  Reading reading{top.stack, code->is_users() ? TimeKind::python : TimeKind::libraries};
  if (is_in_c) {
    StackFrame frame{.role = Role::operation, .name = operation->name, .detail = operands.arrays};
    if (frame.name.empty()) frame.name = operands.callable.empty() ? "call" : operands.callable;
    reading.stack = context_.stacks.push(top.stack, frame);
  }
  if (top.is_importing) {
    reading.kind = TimeKind::imports;
  } else if ((is_in_c && !holds_the_lock && only_waits(*operation)) ||
             !is_running(holds_the_lock, busy_share)) {
    reading.kind = TimeKind::waiting;
  } else if (operands.is_native || (is_in_c && !holds_the_lock)) {
    reading.kind = TimeKind::native;
  } else if (code->is_jitscopes) {
    reading.kind = TimeKind::jitscope;
  }
  return reading;
}

std::optional<ThreadReader::Reading> ThreadReader::read(int64_t time_ns) {
  const std::optional<int64_t> processor_ns = processor_time_ns(id_);
  if (!processor_ns) return std::nullopt;
  const int64_t busy_ns = *processor_ns - std::exchange(processor_ns_, *processor_ns);
  const int64_t passed_ns = time_ns - std::exchange(last_time_ns_, time_ns);
  is_active_ = busy_ns > 0;
  // A thread that has not run is where it was.
  if (busy_ns == 0 && last_.kind == TimeKind::waiting) return last_;

  const ThreadActivity::State state = activity_ == nullptr ? ThreadActivity::State{} : activity_->state();
  const uint32_t step = activity_ == nullptr ? 0 : activity_->step();
  const std::optional<RawThread> thread = read_whole_stack();
  if (!thread) return last_;
  if (activity_ == nullptr) {
    activity_ = ThreadActivity::of_thread(thread->handle);
    if (activity_ != nullptr) return read(time_ns);
  }
  const Level top = levels_.empty() ? Level{} : levels_.back();
  const double busy_share =
      static_cast<double>(busy_ns) / static_cast<double>(std::max<int64_t>(passed_ns, 1));
  if (state.activity != Activity::none) return last_ = in_the_engine(top, state, step);
  if (!follow_calls() && activity_ != nullptr && activity_->state().activity != Activity::none) {
    return last_ = in_a_missed_call(levels_.back());
  }
  if (!levels_.empty()) {
    return last_ = last_in_the_program_ = in_the_program(levels_.back(), thread->holds_the_lock, busy_share);
  }
  return last_ = {empty_stack,
                  is_running(thread->holds_the_lock, busy_share) ? TimeKind::native : TimeKind::waiting};
}

}  // namespace jitscope::python
