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
  for (const Dial& dial : pattern.dials) hash.add(hash_of(dial.subject, dial.is_wanted, dial.is_free));
  return hash.value();
}

bool is_known(const Fact& fact, const Form& form) {
  return form.pattern->fact_on(fact.subject) != nullptr ||
         (form.also && form.also->fact_on(fact.subject) != nullptr);
}

/// Capture sees more than guards test, such as which arrays are one.
bool looks_alike(const Pattern& pattern, const Form& form) {
  return facts_allow(pattern, form) && std::ranges::all_of(pattern.facts, [&](const Fact& fact) {
           const Fact* own = form.pattern->fact_on(fact.subject);
           return own == nullptr || own->value == fact.value;
         });
}

/// All that is known to follow from the call's numbers. Where those are constants, it demands nothing more.
std::vector<Fact> facts_for(const Pattern& precedent, const Form& form) {
  std::vector<Fact> facts;
  std::ranges::copy_if(precedent.facts, std::back_inserter(facts),
                       [&](const Fact& fact) { return is_known(fact, form); });
  for (const PatternPtr& known : {form.pattern, form.also}) {
    if (known) std::ranges::copy_if(known->facts, std::back_inserter(facts), &Fact::is_computed);
  }
  std::ranges::stable_sort(facts, {}, &Fact::subject);
  facts.erase(std::ranges::unique(facts, {}, &Fact::subject).begin(), facts.end());
  return facts;
}

}  // namespace

CaptureModel::CaptureModel(const Recording& recording)
    : recording_(recording), precedents_(recording.forms.size()) {
  std::unordered_set<uint64_t> seen;
  for (const auto& [function, form] : recording.forms) {
    if (form.pattern && seen.insert(build_of(function, *form.pattern)).second) {
      patterns_[function].push_back(form.pattern);
    }
  }
}

const std::vector<CaptureModel::Precedent>& CaptureModel::precedents_for(FormId id) {
  std::vector<Precedent>& precedents = precedents_[id];
  if (!precedents.empty()) return precedents;
  const auto& [function, form] = recording_.forms[id];
  const auto consider = [&](const PatternPtr& pattern) {
    Precedent& precedent = precedents.emplace_back(Precedent{pattern});
    precedent.unshared_dials = std::ssize(form.pattern->dials);
    for (const Dial& dial : pattern->dials) {
      const Dial* own = form.pattern->dial_on(dial.subject);
      precedent.positions.push_back(own == nullptr ? -1
                                                   : static_cast<int32_t>(own - form.pattern->dials.data()));
      precedent.unshared_dials += own == nullptr ? 1 : -1;
    }
    precedent.unknown_facts =
        std::ranges::count_if(pattern->facts, [&](const Fact& fact) { return !is_known(fact, form); });
  };
  consider(form.pattern);
  for (const PatternPtr& pattern : patterns_[function]) {
    if (pattern != form.pattern && looks_alike(*pattern, form)) consider(pattern);
  }
  return precedents;
}

bool CaptureModel::was_ever_pinned(const std::vector<Precedent>& precedents, const Dial& dial) {
  return std::ranges::any_of(precedents, [&](const Precedent& precedent) {
    const Dial* same = precedent.pattern->dial_on(dial.subject);
    return same != nullptr && same->is_pinned;
  });
}

Pattern CaptureModel::capture(const Call& call, const FunctionPolicy& policy) {
  const Form& form = recording_.forms[call.form].form;
  std::vector<Dial> dials = form.pattern->dials;
  for (size_t column = 0; column < form.columns.size(); ++column) {
    dials[form.columns[column]].value = recording_.values_of(call)[column];
  }
  for (Dial& dial : dials) dial.is_wanted = policy.takes_as_input(dial);

  // A length that is an input changes which other dials there are, and another constant may take another way.
  const auto distance = [&](const Precedent& precedent) {
    int64_t lengths = 0;
    int64_t constants = 0;
    int64_t numbers = 0;
    int64_t extents = 0;
    for (size_t position = 0; position < precedent.positions.size(); ++position) {
      if (precedent.positions[position] < 0) continue;
      const Dial& dial = precedent.pattern->dials[position];
      const Dial& own = dials[precedent.positions[position]];
      int64_t& others = dial.is_number() ? numbers : extents;
      if (own.is_wanted != dial.is_wanted) ++(dial.kind == Dial::Kind::length ? lengths : others);
      const bool broadcasts_otherwise = (own.value < 2 || dial.value < 2) && own.value != dial.value;
      if (dial.kind == Dial::Kind::extent ? broadcasts_otherwise : !dial.is_free && own.value != dial.value) {
        ++constants;
      }
    }
    return std::tuple(lengths, constants, numbers, precedent.unshared_dials, extents,
                      precedent.unknown_facts);
  };
  const std::vector<Precedent>& precedents = precedents_for(call.form);
  const Precedent& nearest = *std::ranges::min_element(precedents, {}, [&](const Precedent& precedent) {
    return std::pair(distance(precedent), precedent.pattern->device != call.device);
  });

  Pattern pattern = *nearest.pattern;
  pattern.device = call.device;
  for (size_t position = 0; position < pattern.dials.size(); ++position) {
    Dial& dial = pattern.dials[position];
    const Dial& before = nearest.pattern->dials[position];
    if (const int32_t own = nearest.positions[position]; own >= 0) {
      dial.value = dials[own].value;
      dial.has_regular_strides = dials[own].has_regular_strides;
    } else {
      // The call's signature lacks it, so it is taken to keep step with the first that it was equal to.
      const auto leads = [&](const Dial& other) {
        return other.kind == before.kind && other.value == before.value;
      };
      dial.value =
          pattern.dials[std::ranges::find_if(nearest.pattern->dials, leads) - nearest.pattern->dials.begin()]
              .value;
    }
    dial.is_wanted = policy.takes_as_input(dial);
    dial.is_pinned =
        dial.is_wanted &&
        (before.is_free || before.is_pinned ? before.is_pinned : was_ever_pinned(precedents, dial));
  }
  settle_dials(pattern.dials);
  // Outside loops, free numbers add no nodes, but free sizes may have to be checked against each other.
  const auto has_its_sizes = [&](const Precedent& precedent) {
    const auto [lengths, constants, numbers, unshared, extents, unknown] = distance(precedent);
    return !precedent.pattern->is_refusal && lengths + constants + unshared == 0 &&
           std::ranges::equal(
               precedent.pattern->dials, pattern.dials, [](const Dial& left, const Dial& right) {
                 return left.is_number() || (left.is_free == right.is_free && left.same_as == right.same_as);
               });
  };
  if (!pattern.has_loop && !pattern.is_refusal && !has_its_sizes(nearest)) {
    const auto alike = std::ranges::find_if(precedents, has_its_sizes);
    if (alike != precedents.end()) pattern.nodes = alike->pattern->nodes;
  }
  pattern.facts = facts_for(pattern, form);
  pattern.eager_guess_ns = static_cast<int64_t>(std::min(
      1e18, static_cast<double>(pattern.eager_guess_ns) * work_of(pattern) / work_of(*nearest.pattern)));
  return pattern;
}

std::set<std::string> CaptureModel::varying_dials(FunctionId function) const {
  std::set<std::string> varying;
  std::map<std::string, int64_t> first_values;
  for (const auto& [owner, form] : recording_.forms) {
    if (owner != function || !form.pattern) continue;
    for (uint32_t position = 0; position < form.pattern->dials.size(); ++position) {
      const Dial& dial = form.pattern->dials[position];
      const bool is_column = std::ranges::count(form.columns, position) > 0;
      if (!dial.is_marked &&
          (is_column || first_values.try_emplace(dial.name, dial.value).first->second != dial.value)) {
        varying.insert(dial.name);
      }
    }
  }
  return varying;
}

}  // namespace jitscope::replay
