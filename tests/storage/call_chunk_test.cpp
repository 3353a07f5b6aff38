#include "storage/format/call_chunk.h"

#include <gmock/gmock.h>

#include <random>

#include "engine/core/errors.h"
#include "storage/format/journal_codec.h"

namespace jitscope::storage {
namespace {

TEST(CallChunk, EveryFieldSurvives) {
  const std::vector<int64_t> values{INT64_MIN, 7, INT64_MAX};
  const std::vector<Call> calls{
      {.start_ns = 900,
       .duration_ns = 50,
       .begin_tick = 8,
       .end_tick = 9,
       .function = 3,
       .parent = 3,
       .entry = 7,
       .schema = 2,
       .value_count = 2,
       .size_class = 12,
       .flags = Call::recursive,
       .failure_mask = UINT32_MAX,
       .depth = 40},
      {.start_ns = -5,
       .duration_ns = int64_t{1} << 56,
       .overhead_ns = 300,
       .children_ns = 50,
       .begin_tick = 7,
       .end_tick = 10,
       .function = 5,
       .schema = 4,
       .first_value = 2,
       .value_count = 1,
       .flags = UINT16_MAX,
       .device = {Device::Kind::ascend, 255}},
      {.function = 3, .entry = 7, .schema = 2, .value_count = 2, .size_class = 12},
  };
  std::vector<Call> decoded;
  std::vector<int64_t> decoded_values;
  decode_calls(encode_calls(calls, values), decoded, decoded_values);
  EXPECT_EQ(decoded, calls);
  EXPECT_EQ(decoded_values, values);
}

TEST(CallChunk, CallsWhoseSignaturesRepeatTakeAFewBytes) {
  const std::vector<int64_t> values{1'000'000, -1'000'000'000'000, 3};
  std::vector<Call> calls(1000);
  for (uint32_t number = 0; number < calls.size(); ++number) {
    calls[number] = {.start_ns = 2000L * number,
                     .duration_ns = 1500,
                     .begin_tick = 2L * number,
                     .end_tick = 2L * number + 1,
                     .entry = 9,
                     .first_value = number % 3,
                     .value_count = 1};
  }
  EXPECT_LT(encode_calls(calls, values).size(), 7000U);
}

TEST(PackedData, GarbageIsDecodedOrRefused) {
  const PatternLoader load = [](int64_t /*key*/) { return std::make_shared<const Pattern>(); };
  std::mt19937 random(1);
  int refused = 0;
  const auto attempt = [&](const auto& decode) {
    try {
      decode();
    } catch (const UserError&) {
      ++refused;
    }
  };
  for (int round = 0; round < 5000; ++round) {
    std::string bytes(1 + random() % 60, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % (round % 2 == 0 ? 256 : 8));
    std::vector<Call> calls;
    std::vector<int64_t> values;
    attempt([&] { decode_calls(bytes, calls, values); });
    EXPECT_LE(calls.size(), bytes.size() / 3);
    bytes[0] = static_cast<char>(bytes.size() - 1);
    attempt([&] { decode_pattern(bytes); });
    attempt([&] { decode_schema(bytes, load); });
    attempt([&] { decode_input("introduced", bytes, load); });
  }
  EXPECT_GT(refused, 0);
}

TEST(PackedData, NumbersThatNoRunRecordsAreRefused) {
  for (const Call& call :
       {Call{.start_ns = INT64_MIN}, Call{.duration_ns = -1}, Call{.overhead_ns = INT64_MAX},
        Call{.children_ns = INT64_MAX}, Call{.size_class = 64}}) {
    std::vector<Call> calls;
    std::vector<int64_t> values;
    EXPECT_THROW(decode_calls(encode_calls({&call, 1}, {}), calls, values), UserError);
  }
  for (const Input& input :
       std::vector<Input>{input::Compiled{.bytes = -1}, input::Grew{.nodes = INT64_MAX},
                          input::Ordered{.size_class = 200}, input::Configured{{{{"mode", "fast"}}}}}) {
    EXPECT_THROW(decode_input(kind_of(input), encode_input(input, {}), {}), UserError) << kind_of(input);
  }
  EXPECT_THROW(decode_input("configured", std::string_view("\x02\x01\x00", 3), {}), UserError);
  EXPECT_THAT([] { decode_input("configured", "\x03\xC1\x84\x3D", {}); },
              testing::ThrowsMessage<UserError>(testing::HasSubstr("impossibly long list")));
}

TEST(PackedData, AnInputSurvivesWithItsPattern) {
  const Pattern pattern{.kind = "x: float32[:]",
                        .facts = {{UINT64_MAX, 2}},
                        .symbols = {{.name = "n", .value = -4}},
                        .nodes = 7,
                        .device = {Device::Kind::cuda, 3}};
  const input::Introduced introduced{.info = {.name = "step"},
                                     .entries = {{.id = 3, .pattern = std::make_shared<Pattern>(pattern)}},
                                     .widening = {.values = {{"n", {1, 2}}}},
                                     .advice = {.verdicts = {{.adj_coef = -0.25}}}};
  std::string saved;
  const std::string bytes = encode_input(introduced, [&](const Pattern& each) {
    saved = encode_pattern(each);
    return 1;
  });
  const auto decoded =
      std::get<input::Introduced>(decode_input(kind_of(introduced), bytes, [&](int64_t /*key*/) {
        return std::make_shared<const Pattern>(decode_pattern(saved));
      }));
  EXPECT_EQ(decoded.entries.at(0).pattern->reach(), pattern.reach());
  EXPECT_EQ(decoded.widening.values, introduced.widening.values);
  EXPECT_EQ(decoded.advice.verdicts.at(0).adj_coef, -0.25);
}

}  // namespace
}  // namespace jitscope::storage
