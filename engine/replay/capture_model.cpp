#include "engine/replay/capture_model.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "engine/core/hash.h"
#include "engine/replay/fit.h"

namespace jitscope::replay {
namespace {

uint64_t build_of(FunctionId function, const Pattern& pattern) {
  Hash hash;
  hash.add(function).add(pattern.device.code()).add(pattern.nodes).add(pattern.is_refusal ? 1 : 0);
  for (const Fact& fact : pattern.facts) hash.add(fact.subject).add(fact.value);
  for (const Symbol& symbol : pattern.symbols) {
    hash.add(hash_of(symbol.subject, symbol.is_wanted, symbol.is_free));
  }
  return hash.value();
}

bool is_known(const Fact& fact, const CallSchema& schema) {
  return schema.pattern->fact_on(fact.subject) != nullptr ||
         (schema.also && schema.also->fact_on(fact.subject) != nullptr);
}

/// Capture sees more than guards test, such as which arrays are one.
bool looks_alike(const Pattern& pattern, const CallSchema& schema) {
  return facts_allow(pattern, schema) && std::ranges::all_of(pattern.facts, [&](const Fact& fact) {
           const Fact* own = schema.pattern->fact_on(fact.subject);
           return own == nullptr || own->value == fact.value;
         });
}

/// All that is known to follow from the call's numbers. Where those are constants, it demands nothing more.
std::vector<Fact> facts_for(const Pattern& precedent, const CallSchema& schema) {
  std::vector<Fact> facts;
  std::ranges::copy_if(precedent.facts, std::back_inserter(facts),
                       [&](const Fact& fact) { return is_known(fact, schema); });
  for (const PatternPtr& known : {schema.pattern, schema.also}) {
    if (known) std::ranges::copy_if(known->facts, std::back_inserter(facts), &Fact::is_computed);
  }
  std::ranges::stable_sort(facts, {}, &Fact::subject);
  facts.erase(std::ranges::unique(facts, {}, &Fact::subject).begin(), facts.end());
  return facts;
}

}  // namespace

CaptureModel::CaptureModel(const Recording& recording)
    : recording_(recording), precedents_(recording.schemas.size()) {
  std::unordered_set<uint64_t> seen;
  for (const auto& [function, schema] : recording.schemas) {
    if (schema.pattern && seen.insert(build_of(function, *schema.pattern)).second) {
      patterns_[function].push_back(schema.pattern);
    }
  }
}

const std::vector<CaptureModel::Precedent>& CaptureModel::precedents_for(SchemaId id) {
  std::vector<Precedent>& precedents = precedents_[id];
  if (!precedents.empty()) return precedents;
  const auto& [function, schema] = recording_.schemas[id];
  const auto consider = [&](const PatternPtr& pattern) {
    Precedent& precedent = precedents.emplace_back(Precedent{pattern});
    precedent.unshared_symbols = std::ssize(schema.pattern->symbols);
    for (const Symbol& symbol : pattern->symbols) {
      const Symbol* own = schema.pattern->symbol_on(symbol.subject);
      precedent.positions.push_back(
          own == nullptr ? -1 : static_cast<int32_t>(own - schema.pattern->symbols.data()));
      precedent.unshared_symbols += own == nullptr ? 1 : -1;
    }
    precedent.unknown_facts =
        std::ranges::count_if(pattern->facts, [&](const Fact& fact) { return !is_known(fact, schema); });
  };
  consider(schema.pattern);
  for (const PatternPtr& pattern : patterns_[function]) {
    if (pattern != schema.pattern && looks_alike(*pattern, schema)) consider(pattern);
  }
  return precedents;
}

bool CaptureModel::was_ever_pinned(const std::vector<Precedent>& precedents, const Symbol& symbol) {
  return std::ranges::any_of(precedents, [&](const Precedent& precedent) {
    const Symbol* same = precedent.pattern->symbol_on(symbol.subject);
    return same != nullptr && same->is_pinned;
  });
}

Pattern CaptureModel::capture(const Call& call, const FunctionPolicy& policy) {
  const CallSchema& schema = recording_.schemas[call.schema].schema;
  std::vector<Symbol> symbols = schema.pattern->symbols;
  for (size_t column = 0; column < schema.columns.size(); ++column) {
    symbols[schema.columns[column]].value = recording_.values_of(call)[column];
  }
  for (Symbol& symbol : symbols) symbol.is_wanted = policy.takes_as_input(symbol);

  // A length that is an input changes which other symbols there are, and another constant may take another
  // way.
  const auto distance = [&](const Precedent& precedent) {
    int64_t lengths = 0;
    int64_t constants = 0;
    int64_t numbers = 0;
    int64_t extents = 0;
    for (size_t position = 0; position < precedent.positions.size(); ++position) {
      if (precedent.positions[position] < 0) continue;
      const Symbol& symbol = precedent.pattern->symbols[position];
      const Symbol& own = symbols[precedent.positions[position]];
      int64_t& others = symbol.is_number() ? numbers : extents;
      if (own.is_wanted != symbol.is_wanted) ++(symbol.kind == Symbol::Kind::length ? lengths : others);
      const bool broadcasts_otherwise = (own.value < 2 || symbol.value < 2) && own.value != symbol.value;
      if (symbol.kind == Symbol::Kind::extent ? broadcasts_otherwise
                                              : !symbol.is_free && own.value != symbol.value) {
        ++constants;
      }
    }
    return std::tuple(lengths, constants, numbers, precedent.unshared_symbols, extents,
                      precedent.unknown_facts);
  };
  const std::vector<Precedent>& precedents = precedents_for(call.schema);
  const Precedent& nearest = *std::ranges::min_element(precedents, {}, [&](const Precedent& precedent) {
    return std::pair(distance(precedent), precedent.pattern->device != call.device);
  });

  Pattern pattern = *nearest.pattern;
  pattern.device = call.device;
  for (size_t position = 0; position < pattern.symbols.size(); ++position) {
    Symbol& symbol = pattern.symbols[position];
    const Symbol& before = nearest.pattern->symbols[position];
    if (const int32_t own = nearest.positions[position]; own >= 0) {
      symbol.value = symbols[own].value;
      symbol.has_regular_strides = symbols[own].has_regular_strides;
    } else {
      // The call's signature lacks it, so it is taken to keep step with the first that it was equal to.
      const auto leads = [&](const Symbol& other) {
        return other.kind == before.kind && other.value == before.value;
      };
      symbol.value = pattern
                         .symbols[std::ranges::find_if(nearest.pattern->symbols, leads) -
                                  nearest.pattern->symbols.begin()]
                         .value;
    }
    symbol.is_wanted = policy.takes_as_input(symbol);
    symbol.is_pinned =
        symbol.is_wanted &&
        (before.is_free || before.is_pinned ? before.is_pinned : was_ever_pinned(precedents, symbol));
  }
  settle_symbols(pattern.symbols);
  // Outside loops, free numbers add no nodes, but free sizes may have to be checked against each other.
  const auto has_its_sizes = [&](const Precedent& precedent) {
    const auto [lengths, constants, numbers, unshared, extents, unknown] = distance(precedent);
    return !precedent.pattern->is_refusal && lengths + constants + unshared == 0 &&
           std::ranges::equal(
               precedent.pattern->symbols, pattern.symbols, [](const Symbol& left, const Symbol& right) {
                 return left.is_number() || (left.is_free == right.is_free && left.same_as == right.same_as);
               });
  };
  if (!pattern.has_loop && !pattern.is_refusal && !has_its_sizes(nearest)) {
    const auto alike = std::ranges::find_if(precedents, has_its_sizes);
    if (alike != precedents.end()) pattern.nodes = alike->pattern->nodes;
  }
  pattern.facts = facts_for(pattern, schema);
  pattern.eager_guess_ns = static_cast<int64_t>(std::min(
      1e18, static_cast<double>(pattern.eager_guess_ns) * work_of(pattern) / work_of(*nearest.pattern)));
  return pattern;
}

std::set<std::string> CaptureModel::varying_symbols(FunctionId function) const {
  std::set<std::string> varying;
  std::map<std::string, int64_t> first_values;
  for (const auto& [owner, schema] : recording_.schemas) {
    if (owner != function || !schema.pattern) continue;
    for (uint32_t position = 0; position < schema.pattern->symbols.size(); ++position) {
      const Symbol& symbol = schema.pattern->symbols[position];
      const bool is_column = std::ranges::count(schema.columns, position) > 0;
      if (!symbol.is_marked &&
          (is_column || first_values.try_emplace(symbol.name, symbol.value).first->second != symbol.value)) {
        varying.insert(symbol.name);
      }
    }
  }
  return varying;
}

}  // namespace jitscope::replay
