#include "storage/sqlite/vantage.h"

#include <gtest/gtest.h>

namespace jitscope::storage {
namespace {

using enum FileSystem;

TEST(Vantage, LocksAreTrustedOnlyWhereTheMountSendsThemToItsServer) {
  EXPECT_EQ(classify_mount("nfs4", "rw,vers=4.2,hard,local_lock=none"), network);
  EXPECT_EQ(classify_mount("nfs", "rw,vers=3,local_lock=flock"), network);
  EXPECT_EQ(classify_mount("nfs", "rw,vers=3,nolock"), other);
  EXPECT_EQ(classify_mount("nfs4", "rw,local_lock=posix,hard"), other);
  EXPECT_EQ(classify_mount("lustre", "rw,flock,lazystatfs"), network);
  EXPECT_EQ(classify_mount("lustre", "rw,localflock,lazystatfs"), other);
  EXPECT_EQ(classify_mount("cifs", "rw,nobrl"), other);
  EXPECT_EQ(classify_mount("fuse.sshfs", "rw"), other);
  EXPECT_EQ(classify_mount("exfat", "rw"), local);
}

TEST(Vantage, TwoHostsShareNoMemoryAndLocksOnlyIfBothMountsDo) {
  const Vantage client{"one/0:50", network};
  for (const FileSystem kind : {local, network, other}) {
    const Vantage peer{"two/0:50", kind};
    EXPECT_FALSE(client.shares_memory_with(peer));
    EXPECT_EQ(client.shares_locks_with(peer), kind != other);
    EXPECT_EQ(peer.shares_locks_with(client), kind != other);
    EXPECT_TRUE(peer.shares_memory_with(Vantage::parse(peer.text()).value()));
  }
  EXPECT_FALSE(Vantage{}.shares_locks_with({}));
  EXPECT_FALSE(client.shares_memory_with(Vantage::parse(Vantage{"one/0:50", network, false}.text()).value()));
}

}  // namespace
}  // namespace jitscope::storage
