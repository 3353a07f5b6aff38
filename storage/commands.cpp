#include "storage/commands.h"

#include <chrono>
#include <thread>

#include "engine/core/clock.h"
#include "engine/policy/settings_store.h"
#include "storage/session_file.h"

namespace jitscope::storage {
namespace {

constexpr int64_t patience_ns = 3'000'000'000;
constexpr std::chrono::milliseconds poll_interval{5};

}  // namespace

void send_commands(const std::filesystem::path& session, const std::vector<Assignment>& assignments) {
  Database db = open_session(session);
  if (!read_session_info(db).live) {
    throw UserError("no program is recording " + session.string() +
                    "; to change a setting for a new run, use `jitscope record --set`");
  }
  int64_t last = 0;
  db.write_atomically([&] {
    for (const auto& [name, value, function] : assignments) {
      last = db.integer("INSERT INTO commands (name, value, function) VALUES (?, ?, ?) RETURNING id", name,
                        value, function);
    }
  });
  const int64_t first = last - std::ssize(assignments) + 1;

  const int64_t deadline = now_ns() + patience_ns;
  while (db.integer("SELECT outcome IS NULL FROM commands WHERE id = ?", last) != 0) {
    const bool gives_up = now_ns() > deadline || !read_session_info(db).live;
    if (gives_up &&
        db.integer("DELETE FROM commands WHERE id BETWEEN ? AND ? AND outcome IS NULL RETURNING 1", first,
                   last) != 0) {
      throw UserError("the program that records " + session.string() +
                      " has ended or is suspended; nothing was changed");
    }
    std::this_thread::sleep_for(poll_interval);
  }
  if (Query row = db.query("SELECT outcome FROM commands WHERE id BETWEEN ? AND ? AND outcome != 'applied'",
                           first, last);
      row.next()) {
    std::string outcome;
    row.read(outcome);
    throw UserError("the program refused the change: " + outcome);
  }
}

void apply_commands(Database& session) {
  if (session.integer("SELECT 1 FROM commands WHERE outcome IS NULL") == 0) return;
  session.write_atomically([&] {
    std::vector<Assignment> valid;
    std::vector<std::pair<int64_t, std::string>> outcomes;
    for (Query row = session.query(
             "SELECT id, name, value, function FROM commands WHERE outcome IS NULL ORDER BY id");
         row.next();) {
      auto& [id, outcome] = outcomes.emplace_back(0, "applied");
      Assignment asked;
      row.read(id, asked.name, asked.value, asked.function);
      try {
        valid.push_back(Assignment::checked(asked.name, asked.value, asked.function));
      } catch (const UserError& error) {
        outcome = error.what();
      }
    }
    for (const auto& [id, outcome] : outcomes) {
      session.run("UPDATE commands SET outcome = ? WHERE id = ?", outcome, id);
    }
    if (!valid.empty()) SettingsStore::shared().assign(valid, Origin::live);
  });
}

}  // namespace jitscope::storage
