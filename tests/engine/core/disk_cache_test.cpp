#include "engine/core/disk_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace jitscope {
namespace {

namespace fs = std::filesystem;

class OnDisk : public testing::Test {
 protected:
  ~OnDisk() override { fs::remove_all(root); }

  fs::path root = fs::temp_directory_path() / ("jitscope-cache-test-" + std::to_string(getpid()));
  fs::path shelf = root / "kernels" / "ab";
  DiskCache cache{root / "kernels", 3 * 4096};
};

TEST_F(OnDisk, CodeComesBackAndOnlyItsOwnerCanTouchIt) {
  EXPECT_EQ(cache.load("ab01"), std::nullopt);
  cache.store("ab01", std::string("co\0de", 5));
  EXPECT_EQ(cache.load("ab01"), std::string("co\0de", 5));
  for (const fs::path& each : {root / "kernels", shelf, shelf / "ab01"}) {
    EXPECT_EQ(fs::status(each).permissions() & (fs::perms::group_all | fs::perms::others_all),
              fs::perms::none);
  }
  fs::permissions(shelf / "ab01", fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.load("ab01"), std::nullopt);
}

TEST_F(OnDisk, ADamagedOrMisplacedFileIsRefusedAndReplaced) {
  cache.store("ab01", "code");
  fs::copy_file(shelf / "ab01", shelf / "ab02");
  EXPECT_EQ(cache.load("ab02"), std::nullopt);
  std::fstream(shelf / "ab01", std::ios::in | std::ios::out).seekp(-1, std::ios::end).put('x');
  EXPECT_EQ(cache.load("ab01"), std::nullopt);
  fs::resize_file(shelf / "ab01", 3);
  EXPECT_EQ(cache.load("ab01"), std::nullopt);
  cache.store("ab01", "code");
  EXPECT_EQ(cache.load("ab01"), "code");
}

TEST_F(OnDisk, WhatWasUsedLongestAgoGoes) {
  auto age = std::chrono::hours(9);
  for (const char* digest : {"ab01", "ab02", "ab03"}) {
    cache.store(digest, "code");
    fs::last_write_time(shelf / digest, fs::file_time_type::clock::now() - --age);
  }
  EXPECT_EQ(cache.load("ab01"), "code");
  cache.store("ab04", "code");
  EXPECT_FALSE(fs::exists(shelf / "ab02"));
  EXPECT_EQ(std::distance(fs::directory_iterator(shelf), {}), 3);
}

TEST_F(OnDisk, AFolderThatOthersMayWriteIsNotUsed) {
  fs::create_directories(root / "kernels");
  fs::permissions(root / "kernels", fs::perms::all);
  cache.store("ab01", "code");
  EXPECT_TRUE(fs::is_empty(root / "kernels"));
}

}  // namespace
}  // namespace jitscope
