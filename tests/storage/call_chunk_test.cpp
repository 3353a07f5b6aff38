#include "storage/call_chunk.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/core/errors.h"

namespace jitscope::storage {
namespace {

TEST(CallChunk, EveryFieldSurvives) {
  const std::vector<Call> calls{
      {.start_ns = 900, .duration_ns = 50, .function = 3, .parent = 3, .entry = 7, .flags = Call::recursive},
      {.start_ns = -5,
       .duration_ns = INT64_MAX / 2,
       .overhead_ns = 300,
       .children_ns = 50,
       .function = 3,
       .flags = 127},
  };
  EXPECT_EQ(decode_calls(encode_calls(calls), 3), calls);
}

TEST(CallChunk, ASteadyCallTakesAFewBytes) {
  std::vector<Call> calls;
  calls.reserve(1000);
  for (int64_t number = 0; number < 1000; ++number) {
    calls.push_back({.start_ns = 2000 * number, .duration_ns = 1500, .entry = 9});
  }
  EXPECT_LT(encode_calls(calls).size(), 7000U);
}

TEST(CallChunk, GarbageIsDecodedOrRefused) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 60, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    try {
      EXPECT_LE(decode_calls(bytes, 1).size(), bytes.size() / 4);
    } catch (const UserError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace jitscope::storage
