#include "engine/python/dispatch/live_host.h"

namespace jitscope::python {

void LiveHost::compile(bool waits) {
  if (waits) {
    entry().start.wait_for_compile(CompiledGraph::AtSignal::run_handlers);
    install_entry(unit, entry());
  } else {
    entry().start.compile_in_background();
  }
  count_as_overhead();
}

/// False if the guards no longer hold afterwards.
bool LiveHost::publish_schema() {
  SchemaReader& signature = found_->signature;
  Call trial = state_.call;
  const PatternPtr widest = search_for_signature(trial);
  signature.schema.also = widest ? facts_that_carry_over(*widest, *signature.schema.pattern) : nullptr;
  signature.publish(unit.id());
  found_->published_in = unit.recording();
  if (const EntryId id = state_.call.entry; id != 0) {
    unit.reporter.report(GuardsTimed{id, found_->guards->time_each(slots_)});
  }
  count_as_overhead();
  return found_->fits(slots_);
}

bool LiveHost::read_recorded_signature() {
  Call& call = state_.call;
  if (!found_) {
    if (!unit.policy().spares_guards()) search_for_signature(call);
    return false;
  }
  if (found_->published_in != unit.recording() && !publish_schema()) return false;
  const SchemaReader& signature = found_->signature;
  call.size_class = found_->size_class;
  if (signature.sources.empty()) {
    call.schema = signature.schema.id;
  } else {
    signature.fill_in(slots_, call, state_.values);
  }
  // A capture that gave up has not looked at all that another might.
  if (!signature.schema.pattern->is_refusal && !signature.has_new_alias(slots_)) return true;
  const uint8_t size_class = call.size_class;
  search_for_signature(call);
  call.size_class = size_class;
  return call.entry == 0 || found_->fits(slots_);
}

}  // namespace jitscope::python
