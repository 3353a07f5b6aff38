#include "engine/reasons/reason.h"

#include <algorithm>
#include <ranges>

#include "engine/reasons/why.h"

namespace jitscope {
namespace {

/// Gives `wording` with each placeholder, such as {name}, replaced by `fill("name")`.
template <class Fill>
std::string filled_in(std::string_view wording, const Fill& fill) {
  std::string text;
  for (size_t open = wording.find('{'); open != std::string::npos; open = wording.find('{')) {
    const size_t close = wording.find('}', open);
    text += wording.substr(0, open);
    text += fill(wording.substr(open + 1, close - open - 1));
    wording.remove_prefix(close + 1);
  }
  return text += wording;
}

}  // namespace

std::string_view name_of(Why code) { return row_of(code).name; }

std::optional<Why> why_named(std::string_view name) {
  const ReasonRow* row = std::ranges::find(reason_table, name, &ReasonRow::name);
  if (row == std::end(reason_table)) return std::nullopt;
  return static_cast<Why>(row - std::begin(reason_table));
}

std::string Reason::text() const {
  std::string cause;
  for (const Clause& clause : std::views::reverse(clauses_)) {
    size_t next = 0;
    cause = filled_in(row_of(clause.code).wording, [&](std::string_view placeholder) {
      return placeholder == "cause" ? cause : clause.arguments.at(next++);
    });
  }
  return cause;
}

std::string_view Reason::remedy() const {
  const auto remedy_of = [](const Clause& clause) { return row_of(clause.code).remedy; };
  const auto found = std::ranges::find_if_not(clauses_, &std::string_view::empty, remedy_of);
  return found == clauses_.end() ? "" : remedy_of(*found);
}

void Reason::redact(const std::function<std::string(std::string_view)>& mask) {
  for (Clause& clause : clauses_) {
    size_t next = 0;
    filled_in(row_of(clause.code).wording, [&](std::string_view placeholder) {
      if (placeholder == "text") clause.arguments.at(next) = mask(clause.arguments.at(next));
      if (placeholder != "cause") ++next;
      return "";
    });
  }
}

Reason reason_of(const std::exception& error) {
  const auto* own = dynamic_cast<const ErrorWithReason*>(&error);
  return own != nullptr ? own->reason : Reason(Why::quoted, error.what());
}

}  // namespace jitscope
