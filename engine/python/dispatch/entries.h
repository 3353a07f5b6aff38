#pragma once

#include <memory>
#include <string>

#include "engine/python/dispatch/entry.h"

/// How the entries of a unit come and grow. Each step may evict, and so run any code.
namespace jitscope::python {

/// Captures the call and offers it to the policy. It sets Call::entry if the result is an Entry that the
/// policy holds. Null if its guards no longer hold afterwards.
std::shared_ptr<Matcher> capture_entry(Unit& unit, Slots& slots, Call& call);

/// Tells the policy of the compile of its first graph, whose job must be done.
void install_entry(Unit& unit, Entry& entry);

/// The part of a host in call_protocol.h that needs no call.
struct CompileHost {
  Unit& unit;

  static bool is_compiled(const CacheEntry& held) { return entry_of(held)->start.is_job_done(); }
  void install(const CacheEntry& held) const { install_entry(unit, *entry_of(held)); }
};

/// Installs each entry whose background compile has ended.
void collect_finished_compiles(Unit& unit);

/// Tells the policy that a continuation was captured, compiled or dropped. `graph` is its text, if it is new.
void grow_entry(Unit& unit, Entry& entry, const input::Grew& grew, int64_t start_ns, std::string graph = "");

}  // namespace jitscope::python
