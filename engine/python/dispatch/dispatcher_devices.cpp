// The part of Dispatcher that serves calls on a device other than the CPU.

#include <algorithm>

#include "engine/policy/host_work.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/execution/compile_wait.h"
#include "engine/python/execution/transfers.h"
#include "engine/runtime/device/accelerator.h"

namespace jitscope::python {

void Dispatcher::begin_on_device(VectorCall& vector_call, Serving& serving) const {
  using Care = DeviceMeter::Care;
  const Device asked = policy_->settings().device;
  serving.call.device = vector_call.device = asked.is_cpu() ? first_home_in(vector_call) : asked;
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  const Care care = announced_in_ != 0 ? Care::times : std::min(meter.care, Care::awaits);
  serving.outer_meter = std::exchange(meter, {.care = care, .device = vector_call.device});
  // A forked child would otherwise only find that nothing compiles.
  if (!vector_call.device.is_cpu()) Accelerator::of(vector_call.device);
}

void Dispatcher::prepare_sample_on_device(Call& call) {
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  meter.care = std::max(meter.care, DeviceMeter::Care::awaits);
  // Earlier work is no part of it.
  const int64_t before_ns = ns_since_start(call);
  wait_for(call.device);
  call.overhead_ns += ns_since_start(call) - before_ns;
}

void Dispatcher::end_on_device(Serving& serving) {
  Call& call = serving.call;
  DeviceMeter& outer = DeviceMeter::of_this_thread();
  const DeviceMeter own = std::exchange(outer, *serving.outer_meter);
  outer.has_left_work = own.has_left_work;
  if (own.has_left_work) call.flags |= Call::unawaited;
  if (own.device.is_cpu()) return;
  DeviceWorked& worked = device_work_[{own.device, call.side()}];
  ++worked.calls;
  worked.counts += own.counts;
  if (announced_in_ != 0 && call.start_ns > totals_reported_ns_ + ns_between_reports) {
    const py::error_scope keeps_the_exception;
    report_totals();
  }
}

void Dispatcher::report_device_work() {
  for (auto& [key, worked] : std::exchange(device_work_, {})) {
    std::tie(worked.device, worked.side) = key;
    report(worked);
  }
}

void Dispatcher::note_host_work(Fallback why, Device device) {
  constexpr size_t most_host_reasons = 64;
  if (why.file.empty()) std::tie(why.file, why.line) = std::tie(introduced_.info.file, introduced_.info.line);
  why.reason = host_work_reason(device, why.reason);
  if (host_reasons_.size() == most_host_reasons || std::ranges::count(host_reasons_, why) > 0) return;
  report(why);
  host_reasons_.push_back(std::move(why));
}

void Dispatcher::note_host_work(const Segment& segment, const CapturedGraph::Outcome& outcome) {
  const Device device = segment.captured.device;
  for (const Fallback& why : outcome.host_steps) note_host_work(why, device);
  if (outcome.declined != nullptr || segment.executable->device_refusal().empty()) return;
  ++DeviceMeter::of_this_thread().counts.host_fallbacks;
  note_host_work({.reason = segment.executable->device_refusal()}, device);
}

std::shared_ptr<Dispatcher::Segment> Dispatcher::build_op_by_op(const LiveFrames& frames, Slots& slots,
                                                                bool widens) {
  const Widener takes_as_input = [&](const Symbol& symbol) {
    return (widens && symbol.kind != Symbol::Kind::length) || policy_->takes_as_input(symbol);
  };
  // What it calls is inlined whatever its mode, so that arrays need not visit the host on the way.
  Capture captured = capture(slots, takes_as_input, codes_, frames.empty() ? nullptr : &frames, true);
  auto segment =
      std::make_shared<Segment>(Segment{.guards = std::move(captured.guards), .is_op_by_op = true});
  const Device device = slots.call().device;
  if (auto* why = std::get_if<Fallback>(&captured.outcome)) {
    note_host_work(std::move(*why), device);
  } else {
    segment->captured = std::move(std::get<CapturedGraph>(captured.outcome));
    const CompileResult result = compile_now(segment->captured.graph, {device, true});
    segment->executable = result.executable;
    if (result.executable) mark_inlined(captured.inlined);
    if (!result.executable) note_host_work({.reason = result.error}, device);
  }
  segment->has_failed = !segment->executable;
  return segment;
}

PyObject* Dispatcher::run_op_by_op(const VectorCall& vector_call, Serving& serving) {
  if (!op_by_op_) {
    op_by_op_ = std::make_shared<Entry>();
    op_by_op_->is_op_by_op = true;
  }
  Call& call = serving.call;
  if (call.has(Call::to_be_timed)) prepare_sample_on_device(call);
  Slots slots(vector_call);
  const std::shared_ptr<Segment> segment = find_segment(*op_by_op_, {}, slots, serving);
  CapturedGraph::Outcome outcome;
  if (segment) outcome = run_segment(*segment, slots, call);
  slots.forget_fetched();
  if (outcome.declined != nullptr) note_host_work({.reason = outcome.declined}, call.device);
  if (outcome.exit == nullptr) {
    ++DeviceMeter::of_this_thread().counts.host_fallbacks;
    return nullptr;
  }
  py::object result =
      outcome.result ? std::move(outcome.result) : carry_on(*op_by_op_, std::move(outcome), serving);
  if (serving.was_held_up) call.flags |= Call::disturbed;
  return result.release().ptr();
}

}  // namespace jitscope::python
