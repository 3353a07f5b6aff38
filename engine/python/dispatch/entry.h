#pragma once

#include <memory>
#include <optional>

#include "engine/policy/call_protocol.h"
#include "engine/python/dispatch/continuation_cache.h"
#include "engine/python/dispatch/precision_sampler.h"

namespace jitscope::python {

/// Recognises the calls of an entry or of a refusal. It is the attachment of a CacheEntry.
struct Matcher {
  std::shared_ptr<const Guards> guards;
  GuardPrefilter prefilter;
  /// Its columns are the free symbols.
  SchemaReader signature;
  /// The recording that has its schema.
  uint32_t published_in = 0;
  uint8_t size_class = 0;
  /// Calls that it fits may differ in size class.
  bool varies_in_size = false;

  [[nodiscard]] bool fits(Slots& slots) const { return !first_failure(guards->checks, slots); }
};

/// The Matcher of a CacheEntry that is no refusal, with its graphs.
struct Entry : Matcher {
  Entry(Matcher matcher, NotedPattern its_pattern, GraphPart its_start)
      : Matcher(std::move(matcher)), noted(std::move(its_pattern)), start(std::move(its_start)) {}

  NotedPattern noted;
  GraphPart start;
  ContinuationCache continuations;
  int later_parts = 0;
  /// As they were reported.
  EntryAdded added;
  std::optional<EntryCompiled> compiled;
  protocol::IdleWatch idle;
  PrecisionSampler precision;

  [[nodiscard]] EntryId id() const { return added.entry; }
};

inline std::shared_ptr<Matcher> matcher_of(const CacheEntry& held) {
  return std::static_pointer_cast<Matcher>(held.attachment);
}
inline std::shared_ptr<Entry> entry_of(const CacheEntry& held) {
  return std::static_pointer_cast<Entry>(matcher_of(held));
}

}  // namespace jitscope::python
