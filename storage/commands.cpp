#include "storage/commands.h"

#include <fmt/format.h>

#include <chrono>
#include <memory>
#include <thread>

#include "engine/core/clock.h"
#include "engine/runtime/thread_pool.h"
#include "storage/device_tables.h"
#include "storage/session_file.h"

namespace jitscope::storage {
namespace {

constexpr int64_t patience_ns = 3'000'000'000;
constexpr int64_t patience_for_a_device_ns = 120'000'000'000;
constexpr std::string_view is_waiting = "coalesce(outcome, 'opening') = 'opening'";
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

/// Other than the CPU. None if a value is invalid, since the batch is then refused anyway.
std::set<Device> devices_in(const std::vector<Command>& batch) {
  std::set<Device> devices;
  try {
    for (const auto& [name, value, function, device] : batch) {
      if (action_named(name)) continue;
      Settings settings;
      Assignment::checked(name, value, function, device).apply_to(settings);
      devices.insert(settings.devices.all().begin(), settings.devices.all().end());
    }
  } catch (const UserError&) {
    return {};
  }
  devices.erase(Device());
  return devices;
}

std::future<std::vector<DeviceInfo>> open_in_background(const std::set<Device>& devices) {
  const auto task = std::make_shared<std::packaged_task<std::vector<DeviceInfo>()>>([devices] {
    std::vector<DeviceInfo> opened;
    opened.reserve(devices.size());
    for (const Device device : devices) opened.push_back(describe_device(device));
    return opened;
  });
  std::future<std::vector<DeviceInfo>> opened = task->get_future();
  start_background_thread([task] { (*task)(); });
  return opened;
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

  const int64_t sent_ns = now_ns();
  int64_t deadline = sent_ns + patience_ns;
  while (db.integer(fmt::format("SELECT {} FROM commands WHERE batch = ?", is_waiting), batch) != 0) {
    if (db.integer("SELECT 1 FROM commands WHERE outcome = 'opening'") != 0) {
      deadline = std::min(now_ns() + patience_ns, sent_ns + patience_for_a_device_ns);
    }
    const bool gives_up = now_ns() > deadline || !read_session_info(db).live;
    if (gives_up &&
        db.integer(fmt::format("DELETE FROM commands WHERE batch = ? AND {} RETURNING 1", is_waiting),
                   batch) != 0) {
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

std::optional<std::string> CommandTaker::outcome_of(Database& session, const std::vector<Command>& batch) {
  const std::set<Device> devices = devices_in(batch);
  if (devices.empty()) return apply_batch(session, batch);
  if (!opened_.valid() || devices != asked_) {
    asked_ = devices;
    opened_ = open_in_background(devices);
    return std::nullopt;
  }
  std::string refusal;
  for (const DeviceInfo& info : opened_.get()) {
    write_device(session, info);
    if (refusal.empty() && !info.is_available()) {
      refusal = fmt::format("the device {} is not available: {}", info.device.name(), info.reason);
    }
  }
  return refusal.empty() ? apply_batch(session, batch) : refusal;
}

void CommandTaker::finish() const {
  if (opened_.valid()) opened_.wait();
}

void CommandTaker::take(Database& session) {
  if (opened_.valid() && opened_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  if (session.integer(fmt::format("SELECT 1 FROM commands WHERE {}", is_waiting)) == 0) {
    // Its sender may have given up.
    opened_ = {};
    return;
  }
  session.write_atomically([&] {
    std::map<int64_t, std::vector<Command>> batches;
    for (Query row = session.query(
             fmt::format("SELECT coalesce(batch, id), name, value, function, device FROM commands "
                         "WHERE {} ORDER BY id",
                         is_waiting));
         row.next();) {
      int64_t batch = 0;
      Command asked;
      row.read(batch, asked.name, asked.value, asked.function, asked.device);
      batches[batch].push_back(std::move(asked));
    }
    for (const auto& [batch, commands] : batches) {
      const std::optional<std::string> outcome = outcome_of(session, commands);
      session.run(
          fmt::format("UPDATE commands SET outcome = ? WHERE coalesce(batch, id) = ? AND {}", is_waiting),
          outcome.value_or("opening"), batch);
      if (!outcome) break;
    }
  });
}

}  // namespace jitscope::storage
