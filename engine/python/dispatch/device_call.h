#pragma once

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/unit.h"

/// What a call does around its work if that may run on a device other than the CPU.
namespace jitscope::python {

/// Picks the call's device, and lends it the thread's meter.
void begin_on_device(const Unit& unit, VectorCall& vector_call, CallState& state,
                     DeviceMeter::Care least_care = DeviceMeter::Care::none);
/// Before a call that is to be timed: waits for earlier work, which is no part of it.
void prepare_sample_on_device(Call& call);
void end_on_device(Unit& unit, CallState& state);

}  // namespace jitscope::python
