#include <gmock/gmock.h>
#include <unistd.h>

#include <thread>

#include "storage/format/device_tables.h"
#include "storage/read/session_reader.h"
#include "storage/record/commands.h"
#include "storage/record/new_session.h"
#include "storage/record/recorder.h"
#include "storage/record/session_writer.h"
#include "storage/sqlite/lock_bytes.h"
#include "storage/sqlite/private_copy.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Session : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  static EventBatch calls_of_step(int64_t count) {
    EventBatch batch{.threads = {{}}, .events = {{0, 1, FunctionInfo{.name = "step"}}}};
    for (int64_t number = 0; number < count; ++number) {
      batch.threads[0].calls.push_back({.start_ns = 100 * number, .duration_ns = 10, .function = 1});
    }
    return batch;
  }

  fs::path folder = fs::temp_directory_path() / ("jitscope test é " + std::to_string(getpid()));
  fs::path path = folder / "run.jitscope";
};

TEST_F(Session, ABatchWaitsForALockAndIsCountedIfItIsDropped) {
  Database file = create_session(path, {}, false);
  file.wait_for_locks(0);
  SessionWriter writer(file, 0);
  Database intruder(path);
  intruder.write_atomically([&] { EXPECT_THROW(writer.write(calls_of_step(4), 1), DatabaseError); });
  writer.flush(2);
  EXPECT_EQ(SessionReader(path).info().dropped, 0);
  intruder.write_atomically([&] { EXPECT_THROW(writer.write(calls_of_step(4), 3), DatabaseError); });
  writer.drop_waiting();
  writer.flush(4);

  SessionReader reader(path);
  EXPECT_EQ(reader.info().dropped, 5);
  EXPECT_EQ(reader.functions().at(0).stats.calls, 8);
  EXPECT_EQ(file.integer("SELECT sum(calls) FROM call_chunks"), 4);
}

TEST_F(Session, TheLastToCloseLeavesOnePrivateFile) {
  Recorder recorder(path, {});
  {
    const SessionReader reader(path);
    EXPECT_TRUE(reader.info().live);
    EXPECT_EQ(recorder.finish(""), "");
  }
  EXPECT_TRUE(SessionReader(path).info().complete);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Session, AnInvalidCommandIsRefusedAndChangesNothing) {
  const Recorder recorder(path, {});
  const uint64_t version = SettingsStore::shared().version();
  EXPECT_THAT([&] { send_commands(path, {{"limit_count", "3"}, {"adj_coef", "-3"}}); },
              ThrowsMessage<UserError>(HasSubstr("above -1")));
  EXPECT_EQ(SettingsStore::shared().version(), version);
}

TEST_F(Session, AMissingDeviceIsRefusedAndRemembered) {
  Recorder recorder(path, {});
  const uint64_t version = SettingsStore::shared().version();
  EXPECT_THAT([&] { send_commands(path, {{"limit_count", "3"}, {"device", "cpu,cuda:200"}}); },
              ThrowsMessage<UserError>(HasSubstr("cuda:200 is not available")));
  EXPECT_EQ(SettingsStore::shared().version(), version);
  EXPECT_EQ(recorder.finish(""), "");
  SessionReader reader(path);
  const std::vector<DeviceInfo> devices = read_devices(reader.database());
  ASSERT_EQ(devices.size(), 2);
  EXPECT_TRUE(devices[0].is_available() && !devices[1].is_available());
}

TEST_F(Session, CallsAndWorkAreAddedUpByDevice) {
  constexpr Device cuda{Device::Kind::cuda};
  Database file = create_session(path, {}, false);
  EventBatch batch = calls_of_step(3);
  batch.threads[0].calls[1] = {.duration_ns = 500, .function = 1, .device = cuda};
  batch.events.insert(batch.events.end(), 2, {0, 1, DeviceWorked{cuda, Side::eager, 1, {.kernel_ns = 7}}});
  SessionWriter(file, 0).write(batch, 1);

  const std::vector<DeviceUse> uses = read_device_uses(file);
  ASSERT_EQ(uses.size(), 2);
  EXPECT_EQ(std::tuple(uses[0].calls, uses[0].total_ns, uses[0].counts.has_value()),
            std::tuple(2, 20, false));
  EXPECT_DOUBLE_EQ(uses[1].median_ns.value(), 500);
  EXPECT_EQ(uses[1].counts, DeviceCounts{.kernel_ns = 14});
}

TEST_F(Session, OnlyTheRecorderCheckpointsAndOnlyUnderTheWriteLock) {
  Database recorder = create_session(path, {}, false);
  const uintmax_t before = fs::file_size(path);
  Database sender = open_session(path);
  // Far over the 1,000 pages at which SQLite would start one by itself.
  sender.execute("INSERT INTO sources VALUES ('large', zeroblob(8000000), 0)");
  EXPECT_EQ(fs::file_size(path), before);
  sender.write_atomically([&] { EXPECT_FALSE(recorder.checkpoint()); });
  EXPECT_EQ(fs::file_size(path), before);
  EXPECT_TRUE(recorder.checkpoint());
  EXPECT_GT(fs::file_size(path), 8'000'000);
  sender.execute("DELETE FROM sources");
}

TEST_F(Session, ACopyIsWholeWhileTheLogStartsOver) {
  Database recorder = create_session(path, {}, false);
  recorder.execute("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 20");
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int64_t row = 1; !stop.stop_requested(); ++row) {
      recorder.write_atomically([&] {
        recorder.run("INSERT OR REPLACE INTO patterns VALUES (?1 % 50, zeroblob(?1 * 997 % 9000))", row);
        recorder.run("UPDATE session SET dropped = (SELECT sum(length(data)) FROM patterns)");
      });
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  });
  for (int round = 0; round < 40; ++round) {
    Database copy = private_copy_of(path);
    EXPECT_EQ(copy.integer("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    EXPECT_EQ(copy.integer("SELECT sum(length(data)) FROM patterns"),
              copy.integer("SELECT dropped FROM session"));
  }
}

TEST_F(Session, OneThatAnotherIsReplacingIsLeftToIt) {
  create_session(path, {}, false);
  {
    const ByteLock turn(path, ByteLock::Kind::exclusive, lock_bytes::successor);
    EXPECT_THAT([&] { create_session(path, {}, true); },
                ThrowsMessage<UserError>(HasSubstr("another program")));
  }
  create_session(path, {}, true);
}

TEST_F(Session, AReaderOfOneThatWasReplacedLeavesTheNewLogAlone) {
  create_session(path, {}, false);
  auto reader = std::make_unique<SessionReader>(path);
  Database recorder = create_session(path, {}, true);
  recorder.execute("INSERT INTO sources VALUES ('new', '', 0)");
  reader.reset();
  EXPECT_TRUE(fs::exists(path.string() + "-wal"));
  EXPECT_EQ(open_session(path).integer("SELECT count(*) FROM sources"), 1);
}

TEST_F(Session, ANewerFormatIsRefusedByName) {
  create_session(path, {}, false).execute("PRAGMA user_version = 99");
  EXPECT_THAT([&] { open_session(path); }, ThrowsMessage<UserError>(HasSubstr("format 99")));
}

}  // namespace
}  // namespace jitscope::storage
