#include "storage/join/renumbering.h"

#include <algorithm>

#include "engine/core/overloaded.h"
#include "storage/format/pattern_table.h"

namespace jitscope::storage {
namespace {

/// A replay counts its own entries from here.
constexpr int64_t most_ids = INT32_MAX;

/// The journal also knows those that were not called, and so have no row.
std::map<int64_t, JoinedIds::FunctionKey> functions_in(Database& session, int64_t after_input) {
  std::map<int64_t, JoinedIds::FunctionKey> functions;
  const PatternLoader load = pattern_loader(session);
  for (Query row = session.query(
           "SELECT function_id, kind, data FROM journal WHERE id > ? AND kind = 'introduced'", after_input);
       row.next();) {
    int64_t id = 0;
    std::string_view kind;
    std::string_view packed;
    row.read(id, kind, packed);
    const FunctionInfo info = std::get<input::Introduced>(decode_input(kind, packed, load)).info;
    functions[id] = {info.module, info.name, info.line};
  }
  for (Query row = session.query("SELECT id, module, name, line FROM functions"); row.next();) {
    int64_t id = 0;
    row.read(id);
    auto& [module, name, line] = functions[id];
    row.read(module, name, line);
  }
  return functions;
}

template <class Visit>
void for_each_entry_id(Input& input, const Visit& visit) {
  std::visit(Overloaded{
                 [&](input::Introduced& introduced) {
                   for (input::Introduced::Entry& entry : introduced.entries) {
                     visit(entry.id);
                     for (Decided& verdict : entry.verdicts) visit(verdict.entry);
                   }
                 },
                 [&](input::Commanded& commanded) { visit(commanded.command.entry); },
                 [&](auto& other) {
                   if constexpr (requires { other.entry; }) visit(other.entry);
                 },
             },
             input);
}

uint32_t as_id(int64_t stored) { return static_cast<uint32_t>(std::clamp<int64_t>(stored, 0, most_ids)); }

}  // namespace

JoinedIds::JoinedIds(Database& session)
    : last_entry_(as_id(session.integer("SELECT max(id) FROM entries"))),
      last_schema_(as_id(session.integer("SELECT max(id) FROM forms"))) {
  for (const auto& [id, key] : functions_in(session, 0)) {
    functions_[key].push_back(last_function_ = as_id(id));
  }
  // A refusal has an entry's id, but no row.
  const PatternLoader load = pattern_loader(session);
  for (Query row = session.query("SELECT kind, data FROM journal WHERE kind IN ('introduced', 'captured')");
       row.next();) {
    std::string_view kind;
    std::string_view packed;
    row.read(kind, packed);
    Input input = decode_input(kind, packed, load);
    for_each_entry_id(input, [&](EntryId id) { last_entry_ = std::max(last_entry_, as_id(id)); });
  }
}

uint32_t Renumbering::look_up(Ids& ids, uint32_t& last, int64_t id) {
  if (id == 0) return 0;
  uint32_t& joined = ids[id];
  if (joined != 0) return joined;
  if (last >= most_ids) throw UserError("the sessions hold too many functions or entries to be joined");
  return joined = ++last;
}

void Renumbering::learn_functions(Database& source) {
  for (const auto& [id, key] : functions_in(source, last_input_)) {
    if (id == 0 || functions_.contains(id)) continue;
    std::vector<FunctionId>& known = joined_.functions_[key];
    const size_t turn = paired_[key]++;
    if (turn == known.size()) known.push_back(function(id));
    functions_[id] = known[turn];
  }
  last_input_ = source.integer("SELECT max(id) FROM journal");
}

void Renumbering::apply_to(std::span<Call> calls) {
  Call before;
  Call after;
  for (Call& call : calls) {
    if (call.function != before.function) after.function = function(before.function = call.function);
    if (call.parent != before.parent) after.parent = function(before.parent = call.parent);
    if (call.entry != before.entry) after.entry = entry(before.entry = call.entry);
    if (call.schema != before.schema) after.schema = schema(before.schema = call.schema);
    std::tie(call.function, call.parent, call.entry, call.schema) =
        std::tie(after.function, after.parent, after.entry, after.schema);
  }
}

void Renumbering::apply_to(Pattern& pattern) {
  for (FunctionId& callee : pattern.inlined) callee = function(callee);
}

void Renumbering::apply_to(Input& input) {
  for_each_entry_id(input, [&](EntryId& id) { id = entry(id); });
}

}  // namespace jitscope::storage
