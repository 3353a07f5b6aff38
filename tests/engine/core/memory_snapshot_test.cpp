#include "engine/core/memory_snapshot.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>

namespace jitscope {
namespace {

TEST(MemorySnapshot, HoldsStillUntilItIsRetakenAndSurvivesAnUnmapping) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* bytes =
      static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto last_of_first = std::bit_cast<uintptr_t>(bytes) + page - 1;
  bytes[page - 1] = 'a';
  bytes[page] = 'b';
  MemorySnapshot memory;
  EXPECT_EQ(memory.text_at(last_of_first), "ab");
  bytes[page] = 'c';
  EXPECT_EQ(memory.text_at(last_of_first), "ab");
  memory.retake();
  EXPECT_EQ(memory.text_at(last_of_first), "ac");

  munmap(bytes + page, page);
  memory.retake();
  EXPECT_EQ(memory.read<uint16_t>(last_of_first), std::nullopt);
  EXPECT_EQ(memory.read<char>(last_of_first), 'a');
  EXPECT_EQ(memory.pointer_at(0), 0U);
  EXPECT_EQ(memory.pointer_at(UINTPTR_MAX - 3), 0U);
  munmap(bytes, page);
}

}  // namespace
}  // namespace jitscope
