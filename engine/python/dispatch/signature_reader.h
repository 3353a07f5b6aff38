#pragma once

#include <array>
#include <memory>
#include <vector>

#include "engine/policy/function_policy.h"
#include "engine/python/dispatch/guard_pattern.h"
#include "engine/python/guards/guarded_list.h"
#include "engine/python/guards/prefilter.h"

namespace jitscope::python {

using ColumnValues = std::array<int64_t, CallSchema::most_columns>;

/// A schema, and how to fill it in for a call.
struct SchemaReader {
  CallSchema schema;
  /// One for each column.
  std::vector<SymbolSource> sources;
  /// Where the schema has arrays that are different objects.
  std::vector<Slot> arrays;

  /// Guards may let one array pass for two, but a capture would not, so such a call has another signature.
  [[nodiscard]] bool has_new_alias(const Slots& slots) const;
  /// Gives the schema an id, and puts it into the recording.
  void publish(FunctionId function);
  /// Sets the call's schema and size class. The slots must have passed guards that make each source readable.
  void fill_in(const Slots& slots, Call& call, ColumnValues& values) const;
};

/// The first few of the arrays that they test.
std::vector<Slot> arrays_tested_by(const Guards& guards);

/// While recording, finds the signature of a call that no entry fits.
///
/// It makes trial captures, which are never compiled, with as many inputs as any setting could ask for. Their
/// guards, loosened to let any size or number through, then recognise later calls. A replay also learns from
/// them what a wider entry would have looked like.
class SignatureReader {
 public:
  explicit SignatureReader(FunctionId function) : function_(function) {}

  /// Gives the pattern that the call fits, or null if finding one would take more than the program's share.
  PatternPtr read(Slots& slots, CodeCache& codes, const FunctionPolicy& policy, Call& call,
                  ColumnValues& values);
  /// For a new recording, which has none of the schemas.
  void forget();

 private:
  struct Observer {
    std::vector<Guard> guards;
    GuardPrefilter prefilter;
    /// One for each symbol.
    std::vector<SymbolSource> sources;
    SchemaReader reader;
  };

  std::shared_ptr<Observer> try_out(Slots& slots, CodeCache& codes, bool ignores_modes, int64_t deadline_ns);
  /// Gives whether a symbol has begun to vary that the observer's capture took as a constant.
  bool add_columns(Observer& observer, const Slots& slots) const;

  FunctionId function_;
  GuardedList<Observer> observers_;
  Widening widening_;
  /// The same for lengths, which become inputs later, because that hides what their containers hold.
  Widening lengths_;
  int64_t calls_since_found_ = 0;
  bool is_too_large_to_try_ = false;
};

}  // namespace jitscope::python
