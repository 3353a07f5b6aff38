#include "engine/python/dispatch/guard_pattern.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/core/hash.h"
#include "engine/python/guards/guard_text.h"

namespace jitscope::python {
namespace {

uint64_t address_of(const void* object) { return reinterpret_cast<uintptr_t>(object); }

/// Of a name, a key, a constant or a builtin.
uint64_t token_of(py::handle object) {
  if (!object) return 0;
  if (PyUnicode_CheckExact(object.ptr())) return hash_of(to_utf8(object));
  if (PyCallable_Check(object.ptr()) != 0) return address_of(object.ptr());
  return hash_of(describe(object), PyLong_CheckExact(object.ptr()) ? PyObject_Hash(object.ptr()) : 0);
}

std::string text_of(const Symbol& symbol) {
  if (symbol.kind != Symbol::Kind::real) return std::to_string(symbol.value);
  return describe(py::float_(std::bit_cast<double>(symbol.value)));
}

/// Turns guards into facts and symbols.
class PatternWriter {
 public:
  PatternWriter(const Guards& guards, const Slots& slots) : guards_(guards), slots_(slots) {
    pattern_.symbols = guards.symbols;
    symbol_notes_.resize(guards.symbols.size());
    is_fixed_.resize(guards.symbols.size());
    for (Slot slot = 0; slot <= slots.call().size(); ++slot) ways_.push_back({hash_of(guards.labels[slot])});
    for (size_t position = 0; position < guards.checks.size(); ++position) {
      note_ = &guards.notes[position];
      read(guards.checks[position]);
    }
    settle();
  }

  Pattern& pattern() { return pattern_; }

  NotedPattern finish() {
    std::ranges::stable_sort(facts_, {}, [](const auto& each) { return each.first.subject; });
    NotedPattern noted{.symbol_notes = std::move(symbol_notes_)};
    for (auto& [fact, note] : facts_) {
      if (!pattern_.facts.empty() && pattern_.facts.back().subject == fact.subject) continue;
      pattern_.facts.push_back(fact);
      noted.fact_notes.push_back(std::move(note));
    }
    noted.pattern = std::make_shared<const Pattern>(std::move(pattern_));
    return noted;
  }

 private:
  using Kind = Guard::Kind;

  /// How a slot is reached.
  struct Way {
    uint64_t key = 0;
    int32_t within = -1;
    bool is_computed = false;
    /// As Fact::inputs.
    uint64_t inputs = 0;
    /// If it is a constant that can be a position from the start, that.
    int64_t position = -1;
  };

  [[nodiscard]] int32_t symbol_at(Slot slot, int axis = 0) const {
    const auto found = std::ranges::find_if(guards_.sources, [&](const SymbolSource& source) {
      return source.slot == slot && source.axis == axis;
    });
    return found == guards_.sources.end() ? -1 : static_cast<int32_t>(found - guards_.sources.begin());
  }

  void add(const Way& way, uint64_t question, uint64_t value, std::string subject, std::string text,
           bool is_tested = true) {
    facts_.emplace_back(
        Fact{hash_of(way.key, question), value, way.within, is_tested, way.is_computed, way.inputs},
        GuardNote{std::move(subject), std::move(text), note_->file, note_->line});
  }

  void name_kind(Slot slot, const std::string& text) {
    if (ways_[slot].is_computed) return;
    pattern_.kind += fmt::format("{}{}: {}", pattern_.kind.empty() ? "" : ", ", guards_.labels[slot], text);
  }

  /// Guards of different kinds on one slot must contradict each other, so each says this first.
  void add_type(Slot slot) {
    PyObject* object = slots_[slot];
    add(ways_[slot], hash_of("type"), address_of(Py_TYPE(object)), guards_.labels[slot], describe(object));
  }

  void add_layout(Slot slot, bool is_tested) {
    PyArrayObject* array = as_array(slots_[slot]);
    const std::string& label = guards_.labels[slot];
    const ArrayFacts facts = ArrayFacts::of(array);
    const std::string dtype =
        dtype_name(PyArray_DESCR(array)) + (facts.is_plain ? "" : ", unaligned or byte-swapped");
    const Way& way = ways_[slot];
    add(way, hash_of("dtype"), hash_of(facts.type_number, facts.is_plain), label + ".dtype", dtype,
        is_tested);
    add(way, hash_of("ndim"), facts.shape.size(), label + ".ndim", std::to_string(facts.shape.size()),
        is_tested);
    add(way, hash_of("strides", facts.shape.size()), stride_pattern_of(array), label + ".strides",
        fmt::format("({})", fmt::join(facts.strides, ", ")), is_tested);
    if (!is_tested) return;
    const std::vector<std::string_view> axes(facts.shape.size(), ":");
    name_kind(slot, fmt::format("{}[{}]{}", dtype, fmt::join(axes, ", "),
                                PyArray_IS_C_CONTIGUOUS(array) ? "" : " strided"));
  }

  void read_array(const Guard& guard) {
    const Slot slot = guard.subject;
    add_layout(slot, true);
    add(ways_[slot], hash_of("alias"), 0, guards_.labels[slot], "an array of its own", false);
    const ArrayFacts exact = ArrayFacts::of(as_array(slots_[slot]));
    const Axes order = exact.innermost_first();
    bool is_regular = std::ranges::count(exact.strides, 0) == 0;
    for (size_t depth = order.size(); depth-- > 0;) {
      const size_t axis = order[depth];
      const int32_t position = symbol_at(slot, static_cast<int>(axis));
      if (position < 0) {
        add(ways_[slot], hash_of("constant extent", axis), exact.shape[axis],
            fmt::format("{}.shape[{}]", guards_.labels[slot], axis), std::to_string(exact.shape[axis]));
        continue;
      }
      Symbol& symbol = pattern_.symbols[position];
      symbol.array = symbol_at(slot, static_cast<int>(order[0]));
      symbol.has_regular_strides = is_regular;
      fix_symbol(position, guard.array.shape[axis] != ArrayFacts::any_extent);
      if (depth == 0) continue;
      const size_t inner = order[depth - 1];
      is_regular = is_regular && exact.strides[axis] == exact.strides[inner] * exact.shape[inner];
    }
  }

  void fix_symbol(int32_t position, bool is_fixed) {
    is_fixed_[position] = is_fixed;
    symbol_notes_[position] = *note_;
  }

  [[nodiscard]] uint64_t inputs_of(Slot slot, bool with_length = false) const {
    const int32_t symbol = symbol_at(slot);
    const bool counts = symbol >= 0 && (with_length || pattern_.symbols[symbol].is_number());
    return ways_[slot].inputs | (counts ? bit_for_symbol(symbol) : 0);
  }

  [[nodiscard]] Way way_through(const Guard& guard) const {
    // The first item is the same item, whether or not the length is an input.
    if (guard.kind == Kind::fetch_item_at && ways_[guard.other].position >= 0) {
      return way_through({.kind = Kind::fetch_item,
                          .subject = guard.subject,
                          .with = {.position = ways_[guard.other].position}});
    }
    const Way& subject = ways_[guard.subject];
    const Way other = guard.has_other() ? ways_[guard.other] : Way{};
    const int32_t symbol = symbol_at(guard.subject);
    const bool is_in_container = symbol >= 0 && pattern_.symbols[symbol].kind == Symbol::Kind::length;
    const bool computes = guard.kind == Kind::fetch_computed || guard.kind == Kind::fetch_as_scalar ||
                          guard.kind == Kind::fetch_item_at || guard.kind == Kind::fetch_constant;
    Way way{hash_of(subject.key, static_cast<uint64_t>(guard.kind), other.key, guard.with.hash(),
                    token_of(guard.object)),
            is_in_container ? symbol : subject.within, subject.is_computed || other.is_computed || computes,
            inputs_of(guard.subject, guard.kind == Kind::fetch_length) |
                (guard.has_other() ? inputs_of(guard.other) : 0)};
    for (const Slot member : guard.group) way.key = hash_of(way.key, ways_[member].key);
    if (int overflow = 0; guard.kind == Kind::fetch_constant && PyLong_CheckExact(guard.object.ptr())) {
      way.position = PyLong_AsLongLongAndOverflow(guard.object.ptr(), &overflow);
    }
    return way;
  }

  void read_alias(const Guard& guard) {
    const Slot slot = guard.subject;
    add_type(slot);
    add(ways_[slot], hash_of("alias"), ways_[guard.other].key, note_->subject, note_->fact);
    if (!PyArray_CheckExact(slots_[slot])) return;
    add_layout(slot, false);
    for (int axis = 0; axis < PyArray_NDIM(as_array(slots_[slot])); ++axis) {
      const int32_t symbol = symbol_at(guard.other, axis);
      if (symbol >= 0) {
        pattern_.aliases.push_back({hash_of(ways_[slot].key, axis), static_cast<uint32_t>(symbol)});
      }
    }
  }

  void read_outcome(const Guard& guard) {
    const Way way = way_through(guard);
    add(way, 0, guard.expected ? 1 : 0, note_->subject, note_->fact);
    if (guard.is_fetch() && guard.expected) ways_.push_back(way);
  }

  void read(const Guard& guard) {
    const Slot slot = guard.subject;
    const int32_t symbol = symbol_at(slot);
    const auto add_value = [&](uint64_t value) {
      add(ways_[slot], hash_of("value"), value, note_->subject, note_->fact);
    };
    switch (guard.kind) {
      case Kind::call_shape:
        pattern_.device = slots_.call().device;
        pattern_.kind = describe_number_rules(slots_.call());
        return add({}, 0, hash_of(note_->fact), note_->subject, note_->fact);
      case Kind::fetch_payload: name_kind(slot, "a tensor"); break;
      case Kind::has_extents:
      case Kind::has_items:
        name_kind(slot, note_->fact);
        return add_value(hash_of(note_->fact, guard.expected));
      case Kind::same_extent: return;
      case Kind::has_type: return add_type(slot);
      case Kind::is_array: add_type(slot); return read_array(guard);
      case Kind::is_object:
      case Kind::has_code:
        add_type(slot);
        if (slot > 0 && slot <= slots_.call().size()) name_kind(slot, note_->fact);
        return add_value(address_of(guard.object.ptr()));
      case Kind::equals:
        add_type(slot);
        if (symbol >= 0) return fix_symbol(symbol, true);
        if (PyNumber_Check(slots_[slot]) == 0 || PyBool_Check(slots_[slot])) name_kind(slot, note_->fact);
        return add_value(token_of(guard.object));
      case Kind::has_length: return symbol >= 0 ? fix_symbol(symbol, true) : add_value(guard.with.count);
      case Kind::has_keys:
        fix_symbol(symbol, true);
        return add({ways_[slot].key, symbol}, hash_of("keys"), hash_of(note_->fact), note_->subject,
                   note_->fact);
      case Kind::has_contents: {
        PyArrayObject* copy = as_array(guard.object);
        pattern_.held_bytes += PyArray_NBYTES(copy);
        return add_value(
            std::hash<std::string_view>()({PyArray_BYTES(copy), static_cast<size_t>(PyArray_NBYTES(copy))}));
      }
      case Kind::is_same:
        if (guard.expected) return read_alias(guard);
        break;
      default: break;
    }
    read_outcome(guard);
  }

  void settle() {
    for (size_t position = 0; position < pattern_.symbols.size(); ++position) {
      Symbol& symbol = pattern_.symbols[position];
      const SymbolSource& source = guards_.sources[position];
      symbol.subject = hash_of(ways_[source.slot].key, source.axis);
      symbol.within = ways_[source.slot].within;
      // As the length of a dict that only Python looks into.
      if (!symbol.is_wanted && !is_fixed_[position]) symbol.is_marked = symbol.is_wanted = true;
    }
    settle_symbols(pattern_.symbols);
    for (size_t position = 0; position < pattern_.symbols.size(); ++position) {
      pattern_.symbols[position].is_pinned = pattern_.symbols[position].is_free && is_fixed_[position];
    }
    settle_symbols(pattern_.symbols);
  }

  const Guards& guards_;
  const Slots& slots_;
  const GuardNote* note_ = nullptr;
  Pattern pattern_;
  std::vector<Way> ways_;
  std::vector<std::pair<Fact, GuardNote>> facts_;
  std::vector<GuardNote> symbol_notes_;
  std::vector<bool> is_fixed_;
};

/// The batches of a taken loop are cut to length, so its own coming round does not count.
bool may_repeat(const CapturedGraph& captured) {
  const auto has_other_loop = [](const Recipe::Frame& frame) { return frame.code->has_loop_of_its_own(); };
  return std::ranges::any_of(captured.exits, [&](const ExitPlan& exit) {
    const bool goes_on = exit.kind != ExitPlan::Kind::finishes && exit.kind != ExitPlan::Kind::hands_back;
    return goes_on && std::ranges::any_of(exit.recipe->frames, has_other_loop);
  });
}

/// What the symbol of an entry demanded, if the call has something else.
std::optional<std::string> unmet_demand(const Pattern& held, const Symbol& symbol, const Pattern& missed,
                                        const Symbol& now) {
  if (!symbol.is_free) return symbol.value == now.value ? std::nullopt : std::optional(text_of(symbol));
  if (symbol.kind == Symbol::Kind::extent && now.value < 2) return "2 or more";
  const Symbol* twin = symbol.same_as < 0 ? nullptr : missed.symbol_on(held.symbols[symbol.same_as].subject);
  if (twin == nullptr || twin->value == now.value) return std::nullopt;
  return "equal to " + twin->name;
}

}  // namespace

NotedPattern pattern_of(const Capture& capture, const Slots& slots, FunctionId function) {
  PatternWriter writer(capture.guards, slots);
  Pattern& pattern = writer.pattern();
  pattern.has_loop = capture.has_loop;
  const auto* graph = std::get_if<CapturedGraph>(&capture.outcome);
  pattern.is_refusal = graph == nullptr;
  if (graph == nullptr) return writer.finish();
  pattern.nodes = static_cast<int64_t>(count_nodes(*graph->graph));
  pattern.may_repeat = may_repeat(*graph);
  pattern.eager_guess_ns = graph->eager_guess_ns;
  for (const FunctionId callee : capture.inlined) {
    if (callee != function && std::ranges::count(pattern.inlined, callee) == 0) {
      pattern.inlined.push_back(callee);
    }
  }
  return writer.finish();
}

std::vector<Missed::Difference> differences_between(const NotedPattern& held, const NotedPattern& missed) {
  using Kind = Missed::Difference::Kind;
  std::vector<Missed::Difference> found;
  const auto has = [&](const std::string& subject) {
    return std::ranges::count(found, subject, &Missed::Difference::subject) > 0;
  };
  const auto add = [&](const std::string& subject, const std::string& before, const std::string& now,
                       const GuardNote& place, Kind kind = Kind::fact) {
    if (has(subject)) return;
    found.push_back({subject, before, now == before ? "another one" : now, place.file, place.line, kind});
  };
  for (size_t position = 0; position < held.pattern->facts.size(); ++position) {
    const Fact& fact = held.pattern->facts[position];
    const Fact* now = missed.pattern->fact_on(fact.subject);
    if (now == nullptr || !fact.is_tested || now->value == fact.value) continue;
    const GuardNote& note = held.fact_notes[position];
    add(note.subject, note.fact, missed.fact_notes[now - missed.pattern->facts.data()].fact, note);
  }
  for (size_t position = 0; position < held.pattern->symbols.size(); ++position) {
    const Symbol& symbol = held.pattern->symbols[position];
    const Symbol* now = missed.pattern->symbol_on(symbol.subject);
    if (now == nullptr || now->kind != symbol.kind) continue;
    // Extents cannot be compared across ranks.
    if (symbol.kind == Symbol::Kind::extent &&
        has(symbol.name.substr(0, symbol.name.rfind(".shape[")) + ".ndim")) {
      continue;
    }
    if (const std::optional<std::string> before =
            unmet_demand(*held.pattern, symbol, *missed.pattern, *now)) {
      add(symbol.name, *before, text_of(*now), held.symbol_notes[position],
          symbol.is_wanted ? Kind::needed : Kind::constant);
    }
  }
  std::ranges::sort(found, {},
                    [](const Missed::Difference& each) { return std::tie(each.line, each.subject); });
  return found;
}

}  // namespace jitscope::python
