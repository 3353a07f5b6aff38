#include "storage/commands.h"

#include <chrono>
#include <thread>

#include "engine/core/clock.h"
#include "storage/session_file.h"

namespace jitscope::storage {
namespace {

constexpr int64_t patience_ns = 3'000'000'000;
constexpr std::chrono::milliseconds poll_interval{5};

/// For an entry, the name is the action and the value its id.
using Command = Assignment;

std::optional<EntryCommand::Action> action_named(std::string_view name) {
  using enum EntryCommand::Action;
  for (const EntryCommand::Action action : {pin, unpin, evict}) {
    if (name_of(action) == name) return action;
  }
  return std::nullopt;
}

EntryId held_entry(Database& session, const std::string& id) {
  const int64_t entry = session.integer("SELECT id FROM entries WHERE id = ?", id);
  if (entry == 0) throw UserError("there is no entry " + id + "; `jitscope report --entries` lists them");
  if (session.integer("SELECT 1 FROM evictions WHERE entry_id = ?", entry) != 0) {
    throw UserError("entry " + id + " has been evicted already");
  }
  return static_cast<EntryId>(entry);
}

/// All of them or none. Gives the outcome.
std::string apply_batch(Database& session, const std::vector<Command>& batch) {
  std::vector<Assignment> assignments;
  std::vector<EntryCommand> for_entries;
  try {
    for (const auto& [name, value, function, device] : batch) {
      if (const std::optional<EntryCommand::Action> action = action_named(name)) {
        for_entries.push_back({*action, held_entry(session, value)});
      } else {
        assignments.push_back(Assignment::checked(name, value, function, device));
      }
    }
    if (!assignments.empty()) SettingsStore::shared().assign(assignments, Origin::live);
  } catch (const UserError& error) {
    return error.what();
  }
  for (const EntryCommand& command : for_entries) SettingsStore::shared().command(command);
  return "applied";
}

}  // namespace

void send_commands(const std::filesystem::path& session, const std::vector<Assignment>& assignments) {
  Database db = open_session(session);
  if (!read_session_info(db).live) {
    throw UserError("no program is recording " + session.string() +
                    "; to change a setting for a new run, use `jitscope record --set`");
  }
  int64_t batch = 0;
  db.write_atomically([&] {
    batch = db.integer("SELECT coalesce(max(id), 0) + 1 FROM commands");
    for (const auto& [name, value, function, device] : assignments) {
      db.run("INSERT INTO commands (batch, name, value, function, device) VALUES (?, ?, ?, ?, ?)", batch,
             name, value, function, device);
    }
  });

  const int64_t deadline = now_ns() + patience_ns;
  while (db.integer("SELECT outcome IS NULL FROM commands WHERE batch = ?", batch) != 0) {
    const bool gives_up = now_ns() > deadline || !read_session_info(db).live;
    if (gives_up &&
        db.integer("DELETE FROM commands WHERE batch = ? AND outcome IS NULL RETURNING 1", batch) != 0) {
      throw UserError("the program that records " + session.string() +
                      " has ended or is suspended; nothing was changed");
    }
    std::this_thread::sleep_for(poll_interval);
  }
  if (Query row = db.query("SELECT outcome FROM commands WHERE batch = ? AND outcome != 'applied'", batch);
      row.next()) {
    std::string outcome;
    row.read(outcome);
    throw UserError("the program refused the change: " + outcome);
  }
}

void send_command(const std::filesystem::path& session, const EntryCommand& command) {
  send_commands(session, {Command{std::string(name_of(command.action)), std::to_string(command.entry)}});
}

void apply_commands(Database& session) {
  if (session.integer("SELECT 1 FROM commands WHERE outcome IS NULL") == 0) return;
  session.write_atomically([&] {
    std::map<int64_t, std::vector<Command>> batches;
    for (Query row = session.query("SELECT coalesce(batch, id), name, value, function, device FROM commands "
                                   "WHERE outcome IS NULL ORDER BY id");
         row.next();) {
      int64_t batch = 0;
      Command asked;
      row.read(batch, asked.name, asked.value, asked.function, asked.device);
      batches[batch].push_back(std::move(asked));
    }
    for (const auto& [batch, commands] : batches) {
      session.run("UPDATE commands SET outcome = ? WHERE coalesce(batch, id) = ? AND outcome IS NULL",
                  apply_batch(session, commands), batch);
    }
  });
}

}  // namespace jitscope::storage
