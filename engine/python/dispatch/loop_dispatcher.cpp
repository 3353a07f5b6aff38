#include "engine/python/dispatch/loop_dispatcher.h"

#include "engine/core/hash.h"
#include "engine/python/api/residents.h"
#include "engine/python/api/without_gil.h"
#include "engine/python/bytecode/borrowed_frame.h"
#include "engine/python/bytecode/cursor.h"
#include "engine/python/bytecode/hooked_code.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/dispatch/call_ending.h"
#include "engine/python/dispatch/device_call.h"
#include "engine/python/dispatch/limits_of_a_call.h"
#include "engine/python/dispatch/live_host.h"
#include "engine/python/dispatch/tracing.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Long enough to hide its own cost, and short enough for a live view and a live change.
constexpr int64_t settled_batch_ns = 10'000'000;
/// An exit copies the arrays that the loop carries, which a few iterations must share.
constexpr int64_t fewest_settled_iterations = 16;
constexpr int64_t longest_batch_ns = 250'000'000;
/// On a device, each batch takes its arrays there and back.
constexpr int64_t times_the_transfers = 20;
constexpr int64_t most_iterations = 1 << 30;
/// How long other threads may see old values of the globals that a loop assigns.
constexpr int64_t longest_unseen_ns = 50'000'000;

/// A rough guide, since only a recording times them.
int64_t guess_transfers_ns(const DeviceCounts& counts) {
  constexpr int64_t ns_of_a_transfer = 10'000;
  constexpr int64_t bytes_in_a_ns = 20;
  return counts.transfers * ns_of_a_transfer + counts.transfer_bytes / bytes_in_a_ns;
}

FunctionInfo describe_loop(RunningFrame frame, const Code& code, int line) {
  PyObject* module = PyDict_GetItemString(frame.globals(), "__name__");
  FunctionInfo info{.name = name_of_loop(to_utf8(code.raw().co_qualname), line),
                    .module = module != nullptr && PyUnicode_Check(module) ? to_utf8(module) : "",
                    .file = code.file,
                    .line = line};
  for (int each = code.taken_loop()->head; each <= code.taken_loop()->end; ++each) {
    info.instructions += std::ssize(code[each].natives);
    info.loop_end = std::max(info.loop_end, code[each].line);
  }
  return info;
}

uint64_t place_of(const LiveFrame& frame) {
  Hash hash;
  hash.add(frame.instruction);
  for (const std::vector<py::object>* part : {&frame.locals, &frame.stack}) {
    for (const py::object& object : *part) hash.add(object ? 1 : 0);
  }
  return hash.value();
}

}  // namespace

LoopDispatcher::LoopDispatcher(RunningFrame frame, const LoopStatement& statement,
                               std::optional<std::vector<Assignment>> own)
    : code_(std::make_shared<Code>(frame.code(), statement.head)),
      loop_(*code_->taken_loop()),
      unit_(py::reinterpret_borrow<py::object>(code_as_compiled(frame.code())),
            describe_loop(frame, *code_, statement.line), std::move(own)) {}

LoopDispatcher::~LoopDispatcher() { end_batch(); }

bool LoopDispatcher::count_iteration(RunningFrame frame, int64_t time_ns) {
  const std::optional<int64_t> own_ns = open_ ? laps_.add(frame, time_ns) : std::nullopt;
  if (own_ns) laps_.claim(*own_ns, is_learning_);
  return own_ns && laps_.total_ns < open_->length_ns;
}

void LoopDispatcher::end_batch() {
  if (!open_) return;
  Batch batch = *std::exchange(open_, std::nullopt);
  const Laps laps = std::exchange(laps_, {});
  Call& call = batch.state.call;
  call.iterations += laps.count;
  call.duration_ns += laps.total_ns;
  call.children_ns += laps.others_ns;
  if (laps.has_run_a_graph && !call.has(Call::ran_graph)) call.flags |= Call::contains_compiled;
  if (call.has(Call::sent_to_graph)) exits_.note_iterations(laps.count);
  finish(batch);
  pay_toll(call, laps.count);
}

void LoopDispatcher::finish(Batch& batch) {
  Call& call = batch.state.call;
  if (call.iterations == 0) call.flags |= Call::unawaited;
  const bool has_compiled = call.entry != 0 && batch.state.compiles.have_run_since();
  if (has_compiled || batch.state.was_held_up) call.flags |= Call::disturbed;
  if (call.iterations > 0) each_ns_[call.side()] = std::max<int64_t>(1, call.each_ns());
  is_graph_serving_ = call.has(Call::sent_to_graph) && !call.has(Call::to_be_timed);
  finish_call(unit_, batch.state, batch.recording);
}

void LoopDispatcher::pay_toll(const Call& call, int64_t stops) {
  // As measured on x86-64, roughly.
  constexpr int64_t stop_ns = 80;
  // A graph's own time holds the way in and out.
  const int64_t batch_ns = call.has(Call::ran_graph) ? 500 : 3000;
  constexpr int64_t time_per_toll = 300;
  constexpr int64_t most_toll_ns = 200'000;
  // Enough that a graph which wins is not made to rest for the timing of its rival.
  constexpr int64_t most_credit_ns = 5'000'000;
  const FunctionPolicy& policy = unit_.policy();
  // What a trial loses is the policy's to bound.
  const int64_t gain_ns =
      std::max<int64_t>(0, policy.gained_ns() - std::exchange(gained_ns_, policy.gained_ns()));
  // In other modes, and without a time for eager, nothing says what the graph gains.
  if (call.has(Call::sent_to_graph) && (!policy.measures() || is_learning_)) return;
  toll_ns_ += stops * stop_ns + batch_ns - gain_ns - call.duration_ns / time_per_toll;
  toll_ns_ = std::max(toll_ns_, -most_credit_ns);
  if (toll_ns_ < most_toll_ns) return;
  const int64_t paid_ns = std::min(std::exchange(toll_ns_, 0), 2 * most_toll_ns);
  // With a profile's verdict it learns nothing, but still waits for its compile.
  const bool may_yet_gain =
      is_learning_ || (!policy.advice().verdicts.empty() && policy.has_trial_under_way(call.begin_tick));
  rests_until_ns_ = call.end_ns() + paid_ns * (may_yet_gain ? 5 : time_per_toll);
  if (!may_yet_gain) unit_.status.note_let_go(Why::iterations_sampled);
}

std::optional<Why> LoopDispatcher::find_obstacle(const CallStack& stack) const {
  const Settings& settings = unit_.policy().settings();
  if (code_->starts_debugger()) return Why::debugger;
  if (!stack.has_room() || stack.is_deep()) return Why::small_stack;
  // CPython would only queue the work on such tensors, so its laps would say nothing.
  if (residents_alive > 0 || stack.scope.precision_under(settings) != Precision::keep) {
    return Why::loop_on_the_host;
  }
  return why_watched();
}

std::optional<LiveFrame> LoopDispatcher::start_iteration(RunningFrame frame) {
  frame.make_iterators();
  if (!loop_.body) return copy_frame(frame, code_, loop_.head);
  if (py::object cursor = cursor_like(frame.loop_iterator())) {
    if (is_used_up(cursor)) return std::nullopt;
    LiveFrame copy = copy_frame(frame, code_, loop_.head);
    iterator_in(copy.stack) = std::move(cursor);
    return copy;
  }
  // Any other iterator is the program's code, and runs with the real frame above it.
  const ActivityScope in_python(ThreadActivity::of_this_thread(), {});
  const auto item = py::reinterpret_steal<py::object>(PyIter_Next(frame.loop_iterator()));
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  LiveFrame copy = copy_frame(frame, code_, item ? *loop_.body : loop_.exit);
  if (item) {
    copy.stack.push_back(item);
  } else {
    copy.stack.resize(copy.stack.size() - loop_slots);
  }
  hand_back(frame, copy);
  return item ? std::optional(std::move(copy)) : std::nullopt;
}

int64_t LoopDispatcher::iterations_for(const CallState& state) const {
  const bool is_on_trial =
      is_learning_ || !is_graph_serving_ || state.call.has(Call::to_be_timed) || each_ns_.graph == 0;
  const int64_t each_ns = std::max<int64_t>(1, each_ns_.graph > 0 ? each_ns_.graph : each_ns_.eager);
  const int64_t fewest =
      std::min(is_on_trial ? 2 : fewest_settled_iterations, longest_batch_ns / each_ns + 1);
  if (each_ns_.graph == 0 && each_ns_.eager == 0) return fewest;
  const int64_t length_ns = std::max(is_on_trial ? Contest::timed_batch_ns : settled_batch_ns,
                                     std::min(times_the_transfers * transfers_ns_, longest_batch_ns));
  return std::clamp(length_ns / each_ns, fewest, most_iterations);
}

void LoopDispatcher::serve(RunningFrame frame, LiveFrames& frames, CallState& state) {
  FunctionPolicy& policy = unit_.policy();
  const CallStack& stack = CallStack::of_this_thread();
  Call& call = state.call;
  const Device device = policy.settings().device;
  if (std::exchange(device_, device) != device) each_ns_.graph = transfers_ns_ = 0;
  if (const std::optional<Why> obstacle = find_obstacle(stack)) {
    if (policy.uses_graphs()) unit_.status.note_fallback({.reason = *obstacle});
    policy.begin(call);
    return;
  }
  load_names(frames[0], iterations_for(state));
  fill_dead_locals(frames[0]);
  const std::vector<PyObject*> objects = objects_in(frames);
  // What differs between the objects of a list is no reason for a graph each.
  std::vector<Mark> marks(objects.size());
  if (frames[0].instruction != loop_.head) marks.back() = Mark::item_of_a_loop;
  VectorCall entering{.callable = Py_None,
                      .arguments = objects.data(),
                      .positional = objects.size(),
                      .marks = marks.data(),
                      .math = stack.scope.math_under(policy.settings()),
                      .frames = &frames,
                      .place = place_of(frames[0])};
  if (!device.is_cpu()) begin_on_device(unit_, entering, state, DeviceMeter::Care::awaits);
  Slots slots(entering);
  LiveHost host(unit_, slots, state);
  is_learning_ = state.is_learning = protocol::begin_call(host, policy, call);
  if (!call.has(Call::sent_to_graph)) {
    if (call.has(Call::to_be_timed)) call.overhead_ns = ns_since_start(call);
    if (!device.is_cpu()) {
      ++DeviceMeter::of_this_thread().counts.host_fallbacks;
      unit_.status.note_host_work({.reason = Why::eager_loop}, device);
    }
    return;
  }
  const int64_t iterations = iterations_for(state);
  state.deadline_ns = deadline_of(policy, call, frames[0].instruction == loop_.head ? iterations : 1);
  entering.deadline_ns = state.deadline_ns;
  if (!loop_.names.empty() && do_other_threads_exist()) {
    entering.deadline_ns = std::min(entering.deadline_ns, call.start_ns + longest_unseen_ns);
  }
  frame.clear();
  const HiddenFrame hidden(frame);
  LoopRun(unit_, host.entry(), state, exits_).run(frames, slots);
}

LoopDispatcher::Ending LoopDispatcher::run_batch(RunningFrame frame) {
  CallStack& stack = CallStack::of_this_thread();
  unit_.status.note_call();
  unit_.refresh();
  const ScopeChange scope(stack.scope, stack.scope.inside(unit_.policy().settings()));
  Batch batch{.recording = unit_.recording()};
  Call& call = batch.state.call;
  call = {.start_ns = call_clock.now_ns(), .function = unit_.id(), .flags = Call::batch, .iterations = 0};
  const size_t depth = stack.enter(call);
  LiveFrames frames;
  std::optional<py::error_already_set> error;
  try {
    if (std::optional<LiveFrame> copy = start_iteration(frame)) {
      frames.push_back(std::move(*copy));
      serve(frame, frames, batch.state);
    }
  } catch (const std::exception&) {
    set_python_error();
    error.emplace();
    call.flags |= Call::raised;
  }
  call.duration_ns = ns_since_start(call);
  if (batch.state.outer_meter) {
    if (call.has(Call::ran_graph)) transfers_ns_ = guess_transfers_ns(DeviceMeter::of_this_thread().counts);
    end_on_device(unit_, batch.state);
  }
  stack.leave(depth, call, batch.state.is_learning);
  const bool has_begun = call.begin_tick != 0;
  if (error) {
    if (has_begun) finish(batch);
    if (frames.empty()) frames.push_back(copy_frame(frame, code_, loop_.head));
    frames.resize(1);
    drop_names(frames[0]);
    error->restore();
    return hand_back_raising(frame, frames[0]) ? Ending::handed_back : Ending::raises;
  }
  if (!has_begun) {
    // A loop of one iteration is only ever stopped at its end.
    is_learning_ = is_learning_ && !unit_.policy().cache().entries().empty();
    pay_toll(call, 1);
    return Ending::handed_back;
  }
  const bool was_sent = call.has(Call::sent_to_graph);
  if (was_sent) hand_back(frame, frames[0]);
  const int instruction = frames[0].instruction;
  const bool has_come_round = was_sent && instruction == loop_.head && call.iterations > 0;
  if (has_come_round || instruction < loop_.head || instruction > loop_.end) {
    finish(batch);
    pay_toll(call, 0);
    return has_come_round ? Ending::came_round : Ending::handed_back;
  }
  end_batch();
  const bool is_hurried = is_learning_ || call.has(Call::to_be_timed) || call.has(Call::miss);
  // The next item, such as the next layer of a network, may be another entry's.
  const bool is_for_one_item =
      loop_.body && instruction == *loop_.body && unit_.policy().cache().entries().size() > 1;
  batch.length_ns = is_hurried ? Contest::timed_batch_ns : settled_batch_ns;
  if (call.has(Call::ran_graph) || is_for_one_item) batch.length_ns = 0;
  laps_.start(frame, call_clock.now_ns());
  open_ = batch;
  return Ending::handed_back;
}

bool LoopDispatcher::take_over(RunningFrame frame) {
  const ActivityScope in_the_engine(ThreadActivity::of_this_thread(), {Activity::guards, unit_.id()});
  end_batch();
  frame.go_to((*code_)[loop_.head].first_unit);
  Ending ending = Ending::came_round;
  // CPython runs the handler of a signal, in the real frame.
  while (ending == Ending::came_round && !is_resting(call_clock.now_ns()) && !is_interruption_pending()) {
    if (is_lock_requested()) const WithoutGil lets_other_threads_run;
    ending = run_batch(frame);
  }
  if (ending != Ending::raises) replace_cursors(frame);
  return ending != Ending::raises;
}

}  // namespace jitscope::python
