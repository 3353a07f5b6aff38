#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/policy/function_policy.h"

/// The steps of one call. The live engine and a what-if both run this code, each with its own `Host`, which
/// knows the call and has:
///
///     bool can_look_up()                  whether it is known what the call would fit
///     bool fits(entry, id, is_likeliest)  tries an entry's guards, or with an id of 0 a refusal's
///     void capture()                      applies input::Captured, and sets Call::entry if that is held
///     bool read_signature()               false if the call turns out to have no entry after all
///     bool lacks_code()                   of the call's entry
///     void resume_compile()               of the call's entry, if a later capture has put that on hold
///     void compile(bool waits)            the call's entry, and installs it if it waits
///     bool still_fits()                   after a compile, during which other threads may have run
///     bool is_compiled(entry)             whether its background compile has ended
///     void install(entry)                 applies input::Compiled
///     void apply(input)                   gives the policy an input
///     bool is_compiler_busy()
namespace jitscope::protocol {

/// Gives the policy the background compiles that have ended. `host` needs only `is_compiled` and `install`.
template <class Host>
void collect_compiles(Host& host, const FunctionPolicy& policy) {
  const auto has_ended = [&](const auto& entry) {
    return entry->code == CodeState::ordered && host.is_compiled(*entry);
  };
  // Installing may evict, so the search starts afresh each time.
  const EntryCache::Entries& entries = policy.cache().entries();
  for (auto next = std::ranges::find_if(entries, has_ended); next != entries.end();
       next = std::ranges::find_if(entries, has_ended)) {
    host.install(**next);
  }
}

template <class Host>
[[gnu::noinline]] void handle_miss(Host& host, const FunctionPolicy& policy, Call& call) {
  collect_compiles(host, policy);
  const bool may_capture = policy.may_capture(call.start_ns);
  if (may_capture) host.capture();
  // A call that could not have had an entry is no miss.
  const bool is_miss = may_capture ? call.entry != 0 : !policy.cache().entries().empty();
  if (is_miss) call.flags |= Call::miss;
}

template <class Host>
[[gnu::always_inline]] inline void find_entry(Host& host, const FunctionPolicy& policy, Call& call) {
  call.flags |= Call::looked_up;
  const bool is_found = policy.cache().look_up([&](const CacheEntry& entry, bool is_likeliest) {
    // These are read first, because another thread may evict the entry while a guard runs.
    const EntryId id = entry.refusal ? 0 : entry.id;
    const uint8_t mask_bit = entry.mask_bit;
    const bool fits = host.fits(entry, id, is_likeliest);
    if (fits) call.entry = id;
    if (!fits && id != 0) call.failure_mask |= 1U << mask_bit;
    return fits;
  });
  if (!is_found) return handle_miss(host, policy, call);
  if (call.entry != 0) call.flags |= Call::hit;
}

/// Orders, awaits or installs the code of the call's entry. Gives whether the entry has a result now.
template <class Host>
[[gnu::noinline]] bool advance_compile(Host& host, const FunctionPolicy& policy, Call& call) {
  const CacheEntry* entry = policy.cache().find(call.entry);
  if (entry == nullptr) return false;
  if (entry->code == CodeState::ordered && host.is_compiled(*entry)) {
    host.install(*entry);
    return true;
  }
  if (entry->code == CodeState::ordered) host.resume_compile();
  const FunctionPolicy::Compile when = policy.when_to_compile(call);
  if (when == FunctionPolicy::Compile::not_now) return false;
  const bool waits = when == FunctionPolicy::Compile::at_once;
  host.apply(input::Ordered{call.entry, call.has(Call::hit), call.size_class, waits});
  host.compile(waits);
  return waits;
}

/// Takes a call up to the policy's choice of a side. Gives whether it is on its way to a verdict.
template <class Host>
[[gnu::always_inline]] inline bool begin_call(Host& host, FunctionPolicy& policy, Call& call) {
  if (policy.looks_up() && host.can_look_up()) find_entry(host, policy, call);
  if (!host.read_signature()) call.entry = 0;
  if (call.entry != 0 && host.lacks_code() && advance_compile(host, policy, call) && !host.still_fits()) {
    call.entry = 0;
  }
  if (call.entry == 0) {
    policy.begin(call);
    return false;
  }
  if (host.is_compiler_busy()) call.flags |= Call::began_in_compile;
  return policy.begin(call);
}

/// Finds an entry whose graphs never have anything to do.
class IdleWatch {
 public:
  [[nodiscard]] bool has_seen_work() const { return idle_calls_ < 0; }

  /// After a call that was sent to the graph. Gives whether to tell the policy input::Idled.
  bool note(const Call& call, const FunctionPolicy& policy) {
    constexpr int most_idle_calls = 8;
    if (call.has(Call::ran_graph)) idle_calls_ = -1;
    if (has_seen_work()) return false;
    idle_calls_ = std::min(idle_calls_ + 1, most_idle_calls);
    return idle_calls_ == most_idle_calls && policy.measures();
  }

 private:
  int idle_calls_ = 0;
};

/// What the calls made inside one call add up to.
class Callees {
 public:
  /// `theirs` are those of `callee`.
  void add(const Call& callee, const Callees& theirs, bool is_learning) {
    total_ns_ += callee.duration_ns;
    ran_graph_ = ran_graph_ || theirs.ran_graph_ || callee.has(Call::ran_graph);
    is_learning_ = is_learning_ || theirs.is_learning_ || is_learning;
  }

  /// For iterations that CPython ran, and that are timed after the fact.
  void add_time(int64_t duration_ns, bool is_learning) {
    total_ns_ += duration_ns;
    is_learning_ = is_learning_ || is_learning;
  }

  /// Before the policy hears of the caller's end.
  void complete(Call& caller) const {
    caller.children_ns = total_ns_;
    if (ran_graph_ && !caller.has(Call::ran_graph)) caller.flags |= Call::contains_compiled;
    if (is_learning_) caller.flags |= Call::child_learning;
  }

 private:
  int64_t total_ns_ = 0;
  bool ran_graph_ = false;
  bool is_learning_ = false;
};

}  // namespace jitscope::protocol
