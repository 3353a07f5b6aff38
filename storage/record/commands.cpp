#include "storage/record/commands.h"

#include <fmt/format.h>

#include <chrono>
#include <memory>
#include <thread>

#include "engine/core/clock.h"
#include "engine/devices/registry.h"
#include "engine/runtime/host/thread_pool.h"
#include "storage/format/device_tables.h"
#include "storage/join/parts.h"
#include "storage/read/session_reader.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

constexpr int64_t patience_ns = 3'000'000'000;
constexpr int64_t patience_for_a_device_ns = 120'000'000'000;
constexpr std::string_view is_waiting = "coalesce(outcome, 'opening') = 'opening'";
constexpr std::chrono::milliseconds answer_poll_interval{5};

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
  start_background_thread("jitscope-device", [task] { (*task)(); });
  return opened;
}

/// A batch on its way to one process.
class Delivery {
 public:
  Delivery(const fs::path& file, const std::vector<Command>& commands) : db_(open_session(file)) {
    const SessionInfo info = read_session_info(db_);
    if (!info.live && !info.is_out_of_sight) return;
    if (db_.state.is_detached) {
      const std::string host = info.processes.empty() ? "" : " (" + info.processes[0].host + ")";
      throw UserError(fmt::format(
          "{} cannot be changed from here, so nothing was: that takes the host that records it{}, the name "
          "that it began under, and a file system that can map files into memory",
          file.string(), host));
    }
    db_.write_atomically([&] {
      batch_ = db_.integer("SELECT coalesce(max(id), 0) + 1 FROM commands");
      for (const auto& [name, value, function, device] : commands) {
        db_.run("INSERT INTO commands (batch, name, value, function, device) VALUES (?, ?, ?, ?, ?)", batch_,
                name, value, function, device);
      }
    });
  }

  [[nodiscard]] bool was_sent() const { return batch_ != 0; }

  /// False if the process ends or stays silent.
  bool await() {
    int64_t deadline = sent_ns_ + patience_ns;
    while (db_.integer(fmt::format("SELECT {} FROM commands WHERE batch = ?", is_waiting), batch_) != 0) {
      if (db_.integer("SELECT 1 FROM commands WHERE outcome = 'opening'") != 0) {
        deadline = std::min(now_ns() + patience_ns, sent_ns_ + patience_for_a_device_ns);
      }
      const bool has_ended = db_.probe_writer() == Writer::gone || read_session_info(db_).complete;
      if (has_ended || now_ns() > deadline) return false;
      std::this_thread::sleep_for(answer_poll_interval);
    }
    return true;
  }

  /// False if it has been taken after all.
  bool withdraw() {
    return db_.integer(fmt::format("DELETE FROM commands WHERE batch = ? AND {} RETURNING 1", is_waiting),
                       batch_) != 0;
  }

  /// Empty if there is none.
  std::string refusal() {
    std::string outcome;
    Query row = db_.query(
        "SELECT outcome FROM commands WHERE batch = ? AND outcome NOT IN ('applied', 'opening')", batch_);
    if (row.next()) row.read(outcome);
    return outcome;
  }

  SessionInfo info() { return read_session_info(db_); }

 private:
  Database db_;
  int64_t batch_ = 0;
  int64_t sent_ns_ = now_ns();
};

[[noreturn]] void report_no_program(const fs::path& session) {
  throw UserError("no program is recording " + session.string() +
                  "; to change a setting for a new run, use `jitscope record --set`");
}

void await_or_withdraw(Delivery& delivery, const fs::path& session) {
  if (!delivery.await() && delivery.withdraw()) {
    throw UserError("the program that records " + session.string() +
                    " has ended or is suspended; nothing was changed");
  }
  if (const std::string refusal = delivery.refusal(); !refusal.empty()) {
    throw UserError("the program refused the change: " + refusal);
  }
}

/// A child that is suspended finds the batch when it goes on. Gives how many were running.
size_t send_to_children(const Parts& parts, const std::vector<Command>& commands) {
  // Each holds three files open.
  constexpr size_t most_at_once = 128;
  const std::vector<fs::path> live = parts.list_live();
  std::string first_failure;
  const auto attempt = [&](const fs::path& part, const auto& step) {
    try {
      step();
    } catch (const UserError& error) {
      if (first_failure.empty() && fs::exists(part)) first_failure = error.what();
    }
  };
  for (size_t first = 0; first < live.size(); first += most_at_once) {
    std::map<fs::path, Delivery> deliveries;
    for (const fs::path& part : std::span(live).subspan(first, std::min(most_at_once, live.size() - first))) {
      attempt(part, [&] { deliveries.try_emplace(part, part, commands); });
    }
    for (auto& each : deliveries) {
      attempt(each.first, [&delivery = each.second] {
        if (!delivery.await() || delivery.refusal().empty()) return;
        throw UserError(
            fmt::format("{} refused it: {}", delivery.info().processes.at(0).label(), delivery.refusal()));
      });
    }
  }
  if (!first_failure.empty()) throw UserError("the change did not reach every process: " + first_failure);
  return live.size();
}

}  // namespace

void send_commands(const fs::path& session, const std::vector<Assignment>& assignments) {
  Delivery to_parent(session, assignments);
  if (to_parent.was_sent()) await_or_withdraw(to_parent, session);
  const size_t children = send_to_children(Parts(session, to_parent.info().id), assignments);
  if (!to_parent.was_sent() && children == 0) report_no_program(session);
}

void send_command(const fs::path& session, const EntryCommand& command) {
  fs::path file = session;
  int64_t number = command.entry;
  if (SessionReader reader(session); reader.info().numbering != 0) {
    Query row = reader.database().query(
        "SELECT number, recording FROM entries JOIN processes ON processes.id = process WHERE entries.id = ?",
        command.entry);
    if (!row.next()) throw UserError("there is no such entry; `jitscope report --entries` lists them");
    std::string recording;
    row.read(number, recording);
    for (const fs::path& part : Parts(session, reader.info().id).list()) {
      if (Parts::id_of(part) == recording) file = part;
    }
  }
  Delivery delivery(file, {Command{std::string(name_of(command.action)), std::to_string(number)}});
  if (!delivery.was_sent() && file != session) throw UserError("the process that held that entry has ended");
  if (!delivery.was_sent()) report_no_program(session);
  await_or_withdraw(delivery, session);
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

void CommandTaker::take(Database& session, const std::function<void()>& applied) {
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
      if (outcome == "applied") applied();
      session.run(
          fmt::format("UPDATE commands SET outcome = ? WHERE coalesce(batch, id) = ? AND {}", is_waiting),
          outcome.value_or("opening"), batch);
      if (!outcome) break;
    }
  });
}

}  // namespace jitscope::storage
