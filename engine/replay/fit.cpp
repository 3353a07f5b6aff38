#include "engine/replay/fit.h"

#include <algorithm>

namespace jitscope::replay {
namespace {

const Dial* dial_or_alias_on(uint64_t subject, const Pattern& pattern) {
  const auto alias = std::ranges::find(pattern.aliases, subject, &Pattern::Alias::subject);
  return alias == pattern.aliases.end() ? pattern.dial_on(subject) : &pattern.dials[alias->dial];
}

}  // namespace

bool facts_allow(const Pattern& pattern, const Form& form) {
  return facts_agree(pattern, *form.pattern) && (!form.also || facts_agree(pattern, *form.also));
}

Fit::Fit(const Pattern& entry, const Form& form) : form_(form.id), is_possible_(facts_allow(entry, form)) {
  for (const Dial& dial : entry.dials) {
    const Dial* own = is_possible_ ? dial_or_alias_on(dial.subject, *form.pattern) : nullptr;
    if (own == nullptr) continue;
    const Operand value = operand_for(*own, form);
    if (!dial.is_free) {
      add({value, {.constant = dial.value}});
    } else if (dial.kind == Dial::Kind::extent) {
      add({value, {.constant = 2}, true});
      const Dial* twin =
          dial.same_as < 0 ? nullptr : dial_or_alias_on(entry.dials[dial.same_as].subject, *form.pattern);
      if (twin != nullptr) add({value, operand_for(*twin, form)});
    }
  }
}

Fit::Operand Fit::operand_for(const Dial& dial, const Form& form) {
  const auto column =
      std::ranges::find(form.columns, static_cast<uint32_t>(&dial - form.pattern->dials.data()));
  return {column == form.columns.end() ? -1 : static_cast<int32_t>(column - form.columns.begin()),
          dial.value};
}

void Fit::add(Check check) {
  if (check.left.column >= 0 || check.right.column >= 0) return checks_.push_back(check);
  is_possible_ = is_possible_ && (check.is_lower_bound ? check.left.constant >= check.right.constant
                                                       : check.left.constant == check.right.constant);
}

}  // namespace jitscope::replay
