#include "engine/python/dispatch/device_call.h"

#include <algorithm>
#include <utility>

#include "engine/python/dispatch/call_clock.h"
#include "engine/python/execution/transfers.h"
#include "engine/runtime/device/accelerator.h"

namespace jitscope::python {

void begin_on_device(const Unit& unit, VectorCall& vector_call, CallState& state,
                     DeviceMeter::Care least_care) {
  using Care = DeviceMeter::Care;
  const Device asked = unit.policy().settings().device;
  state.call.device = vector_call.device = asked.is_cpu() ? first_home_in(vector_call) : asked;
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  const Care care = unit.recording() != 0 ? Care::times : std::clamp(meter.care, least_care, Care::awaits);
  state.outer_meter =
      std::exchange(meter, {.care = care, .threads = unit.threads(), .device = vector_call.device});
  // A forked child would otherwise only find that nothing compiles.
  if (!vector_call.device.is_cpu()) Accelerator::of(vector_call.device);
}

void prepare_sample_on_device(Call& call) {
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  meter.care = std::max(meter.care, DeviceMeter::Care::awaits);
  const int64_t before_ns = ns_since_start(call);
  wait_for(call.device);
  call.overhead_ns += ns_since_start(call) - before_ns;
}

void end_on_device(Unit& unit, CallState& state) {
  Call& call = state.call;
  DeviceMeter& outer = DeviceMeter::of_this_thread();
  const DeviceMeter own = std::exchange(outer, *state.outer_meter);
  outer.has_left_work = own.has_left_work;
  if (own.has_left_work) call.flags |= Call::unawaited;
  if (own.device.is_cpu()) return;
  unit.reporter.note_device_work(own.device, call.side(), own.counts);
  if (unit.recording() != 0 && unit.reporter.are_totals_due(call.start_ns)) {
    const py::error_scope keeps_the_exception;
    unit.reporter.report_totals();
  }
}

}  // namespace jitscope::python
