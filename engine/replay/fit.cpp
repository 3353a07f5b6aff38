#include "engine/replay/fit.h"

#include <algorithm>

namespace jitscope::replay {
namespace {

const Symbol* symbol_or_alias_on(uint64_t subject, const Pattern& pattern) {
  const auto alias = std::ranges::find(pattern.aliases, subject, &Pattern::Alias::subject);
  return alias == pattern.aliases.end() ? pattern.symbol_on(subject) : &pattern.symbols[alias->symbol];
}

}  // namespace

bool facts_allow(const Pattern& pattern, const CallSchema& schema) {
  return facts_agree(pattern, *schema.pattern) && (!schema.also || facts_agree(pattern, *schema.also));
}

Fit::Fit(const Pattern& entry, const CallSchema& schema)
    : schema_(schema.id), is_possible_(facts_allow(entry, schema)) {
  for (const Symbol& symbol : entry.symbols) {
    const Symbol* own = is_possible_ ? symbol_or_alias_on(symbol.subject, *schema.pattern) : nullptr;
    if (own == nullptr) continue;
    const Operand value = operand_for(*own, schema);
    if (!symbol.is_free) {
      add({value, {.constant = symbol.value}});
    } else if (symbol.kind == Symbol::Kind::extent) {
      add({value, {.constant = 2}, true});
      const Symbol* twin = symbol.same_as < 0
                               ? nullptr
                               : symbol_or_alias_on(entry.symbols[symbol.same_as].subject, *schema.pattern);
      if (twin != nullptr) add({value, operand_for(*twin, schema)});
    }
  }
}

Fit::Operand Fit::operand_for(const Symbol& symbol, const CallSchema& schema) {
  const auto column =
      std::ranges::find(schema.columns, static_cast<uint32_t>(&symbol - schema.pattern->symbols.data()));
  return {column == schema.columns.end() ? -1 : static_cast<int32_t>(column - schema.columns.begin()),
          symbol.value};
}

void Fit::add(Check check) {
  if (check.left.column >= 0 || check.right.column >= 0) return checks_.push_back(check);
  is_possible_ = is_possible_ && (check.is_lower_bound ? check.left.constant >= check.right.constant
                                                       : check.left.constant == check.right.constant);
}

}  // namespace jitscope::replay
