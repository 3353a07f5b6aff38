#include "engine/core/memory_pool.h"

#include <gtest/gtest.h>

#include <cstdint>

namespace jitscope {
namespace {

TEST(MemoryPool, ReusesOnlyACloseFit) {
  MemoryPool pool(1 << 20);
  void* block = pool.allocate(8000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % MemoryPool::alignment, 0U);
  pool.release(block);
  void* small = pool.allocate(4000);
  EXPECT_NE(small, block);
  EXPECT_EQ(pool.allocate(7900), block);
  pool.release(small);
  pool.release(block);
}

TEST(MemoryPool, KeepsNoMoreThanItsLimit) {
  MemoryPool pool(10'000);
  for (void* block : {pool.allocate(6400), pool.allocate(6400), pool.allocate(64'000)}) pool.release(block);
  EXPECT_EQ(pool.kept_bytes(), 6400U);
}

TEST(MemoryPool, AnImpossibleRequestGivesNull) { EXPECT_EQ(MemoryPool(0).allocate(SIZE_MAX), nullptr); }

}  // namespace
}  // namespace jitscope
