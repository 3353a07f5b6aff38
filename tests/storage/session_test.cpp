#include <gmock/gmock.h>
#include <unistd.h>

#include "storage/commands.h"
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

TEST_F(Session, ABatchThatCannotBeWrittenIsCountedAsDropped) {
  Database file = create_session(path, {}, false);
  file.wait_for_locks(0);
  SessionWriter writer(file, 0);
  Database intruder(path);
  intruder.write_atomically([&] { EXPECT_THROW(writer.write(calls_of_step(4), 1), DatabaseError); });
  writer.write({}, 2);

  SessionReader reader(path);
  EXPECT_EQ(reader.info().dropped, 5);
  EXPECT_EQ(reader.functions().at(0).stats.calls, 4);
}

TEST_F(Session, TheLastToCloseLeavesOnePrivateFile) {
  Recorder recorder(path, {}, false);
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
  const Recorder recorder(path, {}, false);
  const uint64_t version = SettingsStore::shared().version();
  EXPECT_THAT([&] { send_commands(path, {{"limit_count", "3"}, {"adj_coef", "-3"}}); },
              ThrowsMessage<UserError>(HasSubstr("above -1")));
  EXPECT_EQ(SettingsStore::shared().version(), version);
}

TEST_F(Session, ANewerFormatIsRefusedByName) {
  create_session(path, {}, false).execute("PRAGMA user_version = 99");
  EXPECT_THAT([&] { open_session(path); }, ThrowsMessage<UserError>(HasSubstr("format 99")));
}

}  // namespace
}  // namespace jitscope::storage
