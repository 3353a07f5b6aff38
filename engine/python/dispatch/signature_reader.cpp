#include "engine/python/dispatch/signature_reader.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/policy/budget.h"
#include "engine/python/capture/flow/explorer.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/records/event_log.h"

namespace jitscope::python {
namespace {

constexpr size_t most_observers = 256;
constexpr size_t most_tries_in_a_hurry = 8;
/// A `main` that inlines the whole program can take a second.
constexpr int64_t longest_trial_in_a_hurry_ns = 3'000'000;
constexpr Settings widens_at_once{.dynamic_after = 1};

SchemaId schemas_created = 0;

/// For the trial captures and fruitless searches of all functions.
struct TrialAllowance {
  Budget budget{10'000'000, 0.002};
  int64_t start_ns = now_ns();
};

std::vector<Guard> loosened(const Guards& guards, const Slots& slots) {
  std::vector<Guard> loose;
  for (const Guard& guard : guards.checks) {
    const bool is_of_a_symbol = std::ranges::count(guards.sources, guard.subject, &SymbolSource::slot) > 0;
    if (guard.kind == Guard::Kind::same_extent) continue;
    if (guard.kind == Guard::Kind::is_array && is_of_a_symbol) {
      const uint64_t pattern = stride_pattern_of(as_array(slots[guard.subject]));
      loose.push_back({.kind = Guard::Kind::has_layout,
                       .subject = guard.subject,
                       .with = {.code = pattern},
                       .array = guard.array});
    } else if (guard.kind == Guard::Kind::equals && is_of_a_symbol) {
      const py::handle type = py::type::handle_of(slots[guard.subject]);
      loose.push_back({.kind = Guard::Kind::has_type,
                       .subject = guard.subject,
                       .object = owned(PyWeakref_NewRef(type.ptr(), nullptr))});
    } else {
      loose.push_back(guard);
    }
  }
  const std::vector<Slot> arrays = arrays_tested_by(guards);
  for (size_t later = 1; later < arrays.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      loose.push_back({.kind = Guard::Kind::is_same,
                       .subject = arrays[later],
                       .other = arrays[earlier],
                       .expected = false});
    }
  }
  return loose;
}

}  // namespace

std::vector<Slot> arrays_tested_by(const Guards& guards) {
  // Each is compared with each.
  constexpr size_t most_arrays = 6;
  std::vector<Slot> arrays;
  for (const Guard& guard : guards.checks) {
    if (guard.kind == Guard::Kind::is_array && arrays.size() < most_arrays) arrays.push_back(guard.subject);
  }
  return arrays;
}

bool SchemaReader::has_new_alias(const Slots& slots) const {
  for (size_t later = 1; later < arrays.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      if (slots[arrays[later]] == slots[arrays[earlier]]) return true;
    }
  }
  return false;
}

void SchemaReader::publish(FunctionId function) {
  schema.id = 0;
  if (sources.size() > CallSchema::most_columns) return;
  schema.id = ++schemas_created;
  EventLog::shared().post(function, schema);
}

void SchemaReader::fill_in(const Slots& slots, Call& call, ColumnValues& values) const {
  if (sources.size() > values.size()) return;
  for (size_t column = 0; column < sources.size(); ++column) values[column] = sources[column].read(slots);
  call.schema = schema.id;
  call.value_count = static_cast<uint8_t>(sources.size());
  call.size_class = size_class_of(work_of(*schema.pattern, schema.columns, values.data()));
}

void SignatureReader::forget() {
  const auto released = std::exchange(observers_, {});
  widening_ = lengths_ = {};
}

std::shared_ptr<SignatureReader::Observer> SignatureReader::try_out(Slots& slots, CodeCache& codes,
                                                                    bool ignores_modes, int64_t deadline_ns) {
  const auto attempt = [&](const Widener& widens) {
    std::optional<Capture> captured = capture_by(deadline_ns, slots, widens, codes, ignores_modes);
    if (!captured) throw TracedTooMuch{};
    return *std::move(captured);
  };
  const auto has_changed = [&](const Symbol& symbol) { return widening_.wants(symbol, widens_at_once); };
  const auto varies = [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::length ? lengths_.wants(symbol, Settings()) : has_changed(symbol);
  };
  Capture trial = attempt([&](const Symbol& symbol) { return symbol.is_argument || varies(symbol); });
  // An argument that never changes may be all that stood in the way.
  const auto is_hindered = [](const Capture& each) {
    return each.has_fixed_sizes || std::holds_alternative<Fallback>(each.outcome);
  };
  const auto is_needless = [&](const Symbol& symbol) { return symbol.is_argument && !varies(symbol); };
  if (is_hindered(trial) && std::ranges::any_of(trial.guards.symbols, is_needless)) {
    if (Capture narrower = attempt(varies); !is_hindered(narrower)) trial = std::move(narrower);
  }
  // No call gets this schema, but it shows a replay an entry whose lengths are inputs.
  const auto is_fixed_length = [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::length && !symbol.is_wanted;
  };
  if (std::ranges::any_of(trial.guards.symbols, is_fixed_length)) {
    const bool knows_which = std::ranges::any_of(trial.guards.symbols, [&](const Symbol& symbol) {
      return is_fixed_length(symbol) && has_changed(symbol);
    });
    const Capture wider = attempt([&](const Symbol& symbol) {
      return has_changed(symbol) || (!knows_which && symbol.kind == Symbol::Kind::length);
    });
    SchemaReader{.schema = {.pattern = pattern_of(wider, slots, function_).pattern}}.publish(function_);
  }
  if (first_failure(trial.guards.checks, slots)) return nullptr;
  auto observer = std::make_shared<Observer>(
      Observer{.guards = loosened(trial.guards, slots), .sources = trial.guards.sources});
  observer->reader.schema.pattern = pattern_of(trial, slots, function_).pattern;
  observer->reader.publish(function_);
  widening_.note_capture(trial.guards.symbols, widens_at_once);
  lengths_.note_capture(trial.guards.symbols, Settings());
  observers_.add(observer, most_observers);
  return observer;
}

bool SignatureReader::add_columns(Observer& observer, const Slots& slots) const {
  SchemaReader& reader = observer.reader;
  const std::vector<Symbol>& symbols = reader.schema.pattern->symbols;
  std::vector<uint32_t>& columns = reader.schema.columns;
  const size_t columns_before = columns.size();
  bool is_outgrown = false;
  size_t column = 0;
  for (uint32_t position = 0; position < symbols.size(); ++position) {
    if (column == columns.size() || columns[column] != position) {
      if (observer.sources[position].read(slots) == symbols[position].value) continue;
      columns.insert(columns.begin() + static_cast<ptrdiff_t>(column), position);
      reader.sources.insert(reader.sources.begin() + static_cast<ptrdiff_t>(column),
                            observer.sources[position]);
      is_outgrown = is_outgrown || !symbols[position].is_wanted;
    }
    ++column;
  }
  if (columns.size() > columns_before) reader.publish(function_);
  return is_outgrown;
}

PatternPtr SignatureReader::read(Slots& slots, CodeCache& codes, const FunctionPolicy& policy, Call& call,
                                 ColumnValues& values) {
  // Then the program compiles at each miss anyway.
  const bool is_unhurried = policy.uses_graphs() && !policy.measures();
  static TrialAllowance allowance;
  const bool has_time = is_unhurried || (!is_too_large_to_try_ &&
                                         allowance.budget.left_ns(call.start_ns - allowance.start_ns) > 0);
  // A prime, so that the searches do not keep step with a program's cycle.
  constexpr int64_t calls_between_searches = 31;
  ++calls_since_found_;
  if (!has_time && calls_since_found_ > calls_between_searches &&
      calls_since_found_ % calls_between_searches != 0) {
    return nullptr;
  }
  const auto fits = [&](Observer& each) {
    return !each.prefilter.find_failure(each.guards, slots, observers_.size() == 1);
  };
  std::shared_ptr<Observer> observer =
      observers_.find(fits, has_time ? most_observers : most_tries_in_a_hurry);
  if (observer) calls_since_found_ = 0;
  if ((!observer || add_columns(*observer, slots)) && has_time) {
    const int64_t search_ns = ns_since_start(call) - call.overhead_ns;
    numpy();
    const int64_t start_ns = thread_time_ns();
    observers_.remove(observer.get());
    // A what-if that compiles this function probably does so by changing the mode of all.
    const bool ignores_modes = policy.settings().mode == Mode::eager;
    try {
      observer = try_out(slots, codes, ignores_modes,
                         is_unhurried ? INT64_MAX : start_ns + longest_trial_in_a_hurry_ns);
    } catch (const TracedTooMuch&) {
      observer = nullptr;
      is_too_large_to_try_ = true;
    }
    if (!is_unhurried) allowance.budget.spend(search_ns + thread_time_ns() - start_ns);
    call.overhead_ns = ns_since_start(call);
  }
  if (!observer) return nullptr;
  observer->reader.fill_in(slots, call, values);
  return observer->reader.schema.pattern;
}

}  // namespace jitscope::python
