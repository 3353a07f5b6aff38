#include "storage/record/redaction.h"

#include <gtest/gtest.h>

#include <bit>
#include <set>

namespace jitscope::storage {
namespace {

TEST(Redaction, ScramblesNumbersOneToOneWithinTheirPowerOfTwo) {
  const Redaction redaction("0123456789abcdef");
  for (const int64_t first : {int64_t{0}, int64_t{1} << 40, int64_t{-5000}}) {
    std::set<int64_t> seen;
    int unchanged = 0;
    for (int64_t number = first; number < first + 4096; ++number) {
      const int64_t scrambled = redaction.scrambled(number);
      ASSERT_EQ(std::bit_width(static_cast<uint64_t>(scrambled)),
                std::bit_width(static_cast<uint64_t>(number)));
      ASSERT_TRUE(seen.insert(scrambled).second);
      unchanged += scrambled == number ? 1 : 0;
    }
    EXPECT_LT(unchanged, 100);
  }
}

TEST(Redaction, TokensDependOnTheKeyAndNamesAndShapesStay) {
  const std::string text = "rates['gold']: 0.25, x2: float32[4096, any]";
  const std::string masked = Redaction("one key").masked(text);
  EXPECT_EQ(masked.size(), std::string("rates[#000000]: #000000, x2: float32[4096, any]").size());
  EXPECT_TRUE(masked.ends_with(", x2: float32[4096, any]"));
  EXPECT_EQ(masked, Redaction("one key").masked(text));
  EXPECT_NE(masked, Redaction("another key").masked(text));
}

}  // namespace
}  // namespace jitscope::storage
