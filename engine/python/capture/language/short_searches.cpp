#include "engine/python/capture/language/short_searches.h"

#include <algorithm>

#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/straight_run.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr int64_t most_items_searched = 16;

bool are_like_reals(Tracer& tracer, const Vars& all) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, all.at(0));
  return type && !is_complex(type->dtype) && !type->is_tensor &&
         std::ranges::all_of(all, [&](Var each) { return scalar_type_of(tracer, each) == type; });
}

/// Empty unless they are few, and reading them uses up nothing that the program can see.
Vars few_items_of(Tracer& tracer, Var source) {
  if (tracer.as<var::Sequence>(source) == nullptr && tracer.as<var::Range>(source) == nullptr &&
      tracer.as<var::Array>(source) == nullptr) {
    return {};
  }
  Var iterator = iterate(tracer, source);
  return items_left(tracer, iterator).value_or(INT64_MAX) > most_items_searched ? Vars()
                                                                                : items_of(tracer, source);
}

}  // namespace

Var best_by_key(Tracer& tracer, const std::string& builtin, const Arguments& arguments) {
  const auto& [positional, keywords] = arguments;
  if (positional.size() != 1 || keywords.size() != 1 || keywords[0].first != "key") return nullptr;
  Var key = keywords[0].second;
  const auto* constant = tracer.as<var::Constant>(key);
  const bool is_abs = constant != nullptr && library_name(constant->value) == "builtins.abs";
  const Vars items = few_items_of(tracer, positional[0]);
  if (items.empty() || !are_like_reals(tracer, items) ||
      (!is_abs && tracer.as<var::Function>(key) == nullptr)) {
    return nullptr;
  }
  Vars scores;
  for (Var item : items) {
    scores.push_back(is_abs ? call(tracer, key, {{item}, {}})
                            : call_straight(tracer, key, {{item}, {}}, "the key of " + builtin));
  }
  if (!are_like_reals(tracer, scores)) return nullptr;
  Builder& builder = tracer.builder;
  tracer.begin_op("");
  Var best = items[0];
  ValueId best_score = scalar_value_of(tracer, scores[0]);
  for (size_t position = 1; position < items.size(); ++position) {
    const ValueId score = scalar_value_of(tracer, scores[position]);
    const ValueId wins = builder.scalar(
        Primitive::less, builtin == "min" ? Values{score, best_score} : Values{best_score, score});
    best_score = builder.scalar(Primitive::select, {wins, score, best_score});
    const ValueId value = builder.scalar(
        Primitive::select, {wins, scalar_value_of(tracer, items[position]), scalar_value_of(tracer, best)});
    best = chosen_scalar(tracer, value, wins, items[position], best);
  }
  return best;
}

Var index_of_scalar(Tracer& tracer, Var sequence, Var sought) {
  if (tracer.as<var::Sequence>(sequence) == nullptr) return nullptr;
  Vars all = few_items_of(tracer, sequence);
  const int64_t count = std::ssize(all);
  all.push_back(sought);
  if (count == 0 || !are_like_reals(tracer, all)) return nullptr;
  Builder& builder = tracer.builder;
  tracer.begin_op("");
  const ValueId wanted = scalar_value_of(tracer, sought);
  Size position = count;
  for (int64_t other = count; other-- > 0;) {
    position = builder.choose(builder.scalar(Primitive::equal, {scalar_value_of(tracer, all[other]), wanted}),
                              other, position);
  }
  // Python would still find a NaN, by its identity.
  builder.check(builder.compare(Primitive::less, position, count), {Why::container_method, "index"});
  return from_size(tracer, position);
}

}  // namespace jitscope::python
