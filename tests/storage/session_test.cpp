#include <gmock/gmock.h>
#include <unistd.h>

#include "storage/commands.h"
#include "storage/device_tables.h"
#include "storage/recorder.h"
#include "storage/session_reader.h"
#include "storage/session_writer.h"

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

TEST_F(Session, ANewerFormatIsRefusedByName) {
  create_session(path, {}, false).execute("PRAGMA user_version = 99");
  EXPECT_THAT([&] { open_session(path); }, ThrowsMessage<UserError>(HasSubstr("format 99")));
}

}  // namespace
}  // namespace jitscope::storage
