#include <gmock/gmock.h>

#include "storage/export.h"
#include "storage/profile_file.h"
#include "storage/relaxed_json.h"

namespace jitscope::storage {
namespace {

using testing::HasSubstr;

const Profile example{
    .hardware = "Café 9, 2 cores",
    .settings = {{"limit_bytes", "512000000"}, {"adj_coef", "0.5", "", "cuda"}},
    .functions = {{"app.step",
                   {"c0de"},
                   {.settings = {{"mode", "auto", "app.step"}, {"limit_count", "8", "app.step"}},
                    .widen = {"x.shape[0]"},
                    .verdicts = {{.kind = "x: float32[:] // \"#\",]",
                                  .size_class = 9,
                                  .side = Side::graph,
                                  .median_ns = {.graph = 70}}}}}}};

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(ProfileFile, LoadsAsPeopleSaveIt) {
  const std::string clean = format_profile(example);
  std::string utf16 = "\xFF\xFE";
  for (const char byte : replaced(clean, "é", "\xE9")) utf16 += {byte, '\0'};
  for (const std::string& saved :
       {clean, "\xEF\xBB\xBF" + clean, utf16, replaced(clean, "\n", "\r\n"),
        replaced(clean, "\n", " // why\n"), "/* , */ # note\n" + clean, replaced(clean, "\n  }", ",\n  }"),
        replaced(clean, ": 8", ": \"8\""), replaced(clean, ": 8", ": 8.0"), replaced(clean, "auto", "Auto"),
        replaced(clean, "512000000", "\"512MB\"")}) {
    EXPECT_EQ(format_profile(parse_profile(saved)), clean) << saved;
  }
}

TEST(ProfileFile, AFaultNamesItsLineAndTheMend) {
  const std::string clean = format_profile(example);
  for (const auto& [right, wrong, mend] :
       {std::tuple("limit_count", "limit_cont", "'limit_count'"),
        std::tuple("\"widen", "\"widden", "'widen'"), std::tuple(": 8", ": -8", "from 0"),
        std::tuple("\"auto\"", "auto", "not JSON"),
        std::tuple("\"version\": 1", R"("version": 2, "new": 0)", "format 2"),
        std::tuple("\"graph\"", "\"fast\"", "graph or eager"),
        std::tuple("\"mode\"", "\"threads\"", "whole process"),
        std::tuple(": 8", ": 8, \"limit_count\": 9", "twice")}) {
    try {
      parse_profile(replaced(clean, right, wrong));
      ADD_FAILURE() << wrong;
    } catch (const LineError& error) {
      EXPECT_THAT(error.what(), HasSubstr(mend));
      EXPECT_EQ(error.line, 1 + std::ranges::count(clean.substr(0, clean.find(right)), '\n')) << wrong;
    }
  }
}

TEST(ProfileFile, NoCutOfItLoads) {
  const std::string clean = format_profile(example);
  for (size_t size = 0; size + 1 < clean.size(); ++size) {
    EXPECT_THROW(parse_profile(clean.substr(0, size)), LineError);
  }
  EXPECT_THROW(parse_profile(std::string(100'000, '[')), LineError);
}

TEST(Profile, OtherCodeOrHardwareLosesWhatRestsOnTimings) {
  const FunctionInfo step{.name = "step", .module = "app", .code = "c0de"};
  EXPECT_EQ(example.advice_for(step, example.hardware).verdicts.size(), 1U);
  for (const Advice& advice : {example.advice_for(step, "other"),
                               example.advice_for({.name = "step", .module = "app"}, example.hardware)}) {
    EXPECT_FALSE(advice.notice.empty());
    EXPECT_TRUE(advice.verdicts.empty());
    EXPECT_EQ(advice.settings.size(), 1U);
    EXPECT_EQ(advice.widen.size(), 1U);
  }
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(csv_text("step"), "step");
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text("1e5"), "'1e5");
  EXPECT_EQ(csv_text("@a, \"b\""), "\"'@a, \"\"b\"\"\"");
}

}  // namespace
}  // namespace jitscope::storage
