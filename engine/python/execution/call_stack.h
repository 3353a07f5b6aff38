#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/core/activity.h"
#include "engine/policy/call_protocol.h"
#include "engine/python/api/op_scope.h"
#include "engine/python/bytecode/recursion.h"

namespace jitscope::python {

/// The engine's calls that are in progress on one thread, and what their children have reported.
class CallStack {
 public:
  static CallStack& of_this_thread() {
    // A plain pointer takes one look-up; an object also takes a test of whether it has been made.
    thread_local constinit CallStack* known = nullptr;
    if (known == nullptr) [[unlikely]] {
      thread_local CallStack stack;
      known = &stack;
    }
    return *known;
  }

  /// 0 outside any call.
  [[nodiscard]] FunctionId function() const { return frames_.empty() ? 0 : frames_.back().function; }
  /// Those of all its calls, the innermost first.
  [[nodiscard]] std::vector<FunctionId> functions() const {
    std::vector<FunctionId> found(frames_.size());
    std::ranges::transform(frames_, found.rbegin(), &Frame::function);
    return found;
  }

  /// Running totals over all the calls and loops that have been timed, without the others inside them.
  struct Accounted {
    int64_t ns = 0;
    int64_t calls = 0;
    int64_t graphs = 0;
  };

  /// What the innermost call asks of the loops that CPython runs for it.
  struct Patience {
    /// Until then, none is taken over for the first time.
    int64_t until_ns = 0;
    /// Nor any other, because the call is timed as plain Python.
    bool covers_all = false;
  };

  Accounted accounted;
  OpScope scope;
  ThreadActivity& activity = ThreadActivity::of_this_thread();

  /// Whether enough of the C stack is left to capture and to run graphs.
  [[nodiscard]] bool has_room() const { return bytes_left() >= room_bytes; }
  [[nodiscard]] bool is_about_to_overflow() const { return bytes_left() < last_bytes; }

  /// Whether a call had better go round the engine, which takes C stack where plain Python takes none. One
  /// call may hold many inlined frames, so their number alone does not tell. Near the recursion limit,
  /// CPython must count each frame itself.
  [[nodiscard]] bool is_deep() const {
    constexpr size_t most_calls = 200;
    constexpr intptr_t most_bytes = 1 << 20;
    constexpr int levels_for_one_call = 100;
    return bytes_left() < reserve_bytes_ || frames_.size() >= most_calls || bytes_in_use() > most_bytes ||
           levels_left() < levels_for_one_call;
  }

  /// Fills in the call's parent and depth, and returns what `leave` needs.
  size_t enter(Call& call) {
    if (!frames_.empty()) call.parent = frames_.back().function;
    for (size_t position = frames_.size(); position-- > 0 && !call.has(Call::recursive);) {
      if (frames_[position].function == call.function) call.flags |= Call::recursive;
    }
    call.depth = static_cast<uint16_t>(std::min<size_t>(frames_.size(), UINT16_MAX));
    frames_.push_back({call.function, reinterpret_cast<uintptr_t>(&call)});
    return frames_.size() - 1;
  }

  [[nodiscard]] bool is_inside(FunctionId function) const {
    return std::ranges::count(frames_, function, &Frame::function) > 0;
  }

  [[nodiscard]] Patience patience() const { return frames_.empty() ? Patience{} : frames_.back().patience; }
  void set_patience(size_t depth, Patience patience) {
    if (depth < frames_.size()) frames_[depth].patience = patience;
  }

  /// For iterations that CPython ran. They are never on this stack, because nothing tells when a loop is
  /// left.
  void add_loop_time(int64_t own_ns, bool is_learning) {
    accounted.ns += own_ns;
    if (!frames_.empty()) frames_.back().callees.add_time(own_ns, is_learning);
  }

  /// For compiling an op, which is no part of what the innermost call takes eagerly.
  void add_overhead(int64_t duration_ns) {
    if (!frames_.empty()) frames_.back().overhead_ns += duration_ns;
  }

  /// Completes the call from its children, and tells its parent.
  void leave(size_t depth, Call& call, bool is_learning) {
    // Greenlets interleave calls on one thread, so the frame may be gone.
    if (depth >= frames_.size()) return;
    const Frame& own = frames_[depth];
    own.callees.complete(call);
    // Parts of it were timed by another clock.
    call.overhead_ns = std::min(call.overhead_ns + own.overhead_ns, call.duration_ns);
    // A generator's loop claims a whole lap from whichever call resumed it last.
    call.children_ns = std::min(call.children_ns, call.duration_ns - call.overhead_ns);
    accounted.ns += call.duration_ns - call.children_ns;
    ++accounted.calls;
    accounted.graphs += call.has(Call::ran_graph) ? 1 : 0;
    if (depth > 0) frames_[depth - 1].callees.add(call, own.callees, is_learning);
    frames_.erase(frames_.begin() + static_cast<ptrdiff_t>(depth), frames_.end());
  }

 private:
  static constexpr uintptr_t room_bytes = 192 << 10;
  static constexpr uintptr_t last_bytes = 8 << 10;

  CallStack() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &lowest_address_, &bytes);
    pthread_attr_destroy(&attributes);
    reserve_bytes_ = std::min(2 * room_bytes, bytes / 2);
  }

  /// Of the C stack, since the outermost call began.
  [[nodiscard]] intptr_t bytes_in_use() const {
    if (frames_.empty()) return 0;
    return static_cast<intptr_t>(frames_.front().stack_mark -
                                 reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  }

  [[nodiscard]] uintptr_t bytes_left() const {
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
           reinterpret_cast<uintptr_t>(lowest_address_);
  }

  struct Frame {
    FunctionId function = 0;
    /// Where on the C stack it began.
    uintptr_t stack_mark = 0;
    int64_t overhead_ns = 0;
    protocol::Callees callees;
    Patience patience;
  };

  std::vector<Frame> frames_;
  void* lowest_address_ = nullptr;
  /// What is left to the program's own calls into C.
  uintptr_t reserve_bytes_ = 0;
};

}  // namespace jitscope::python
