#include <gmock/gmock.h>

#include <functional>

#include "engine/settings/scopes.h"
#include "storage/export/export.h"
#include "storage/profile/profile_file.h"
#include "storage/profile/relaxed_json.h"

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

std::optional<std::string> as_it_is(const std::string& bytes) { return bytes; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(ProfileFile, LoadsAsPeopleSaveIt) {
  const std::string clean = format_profile(example);
  for (const std::string& saved :
       {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", " // why\n"),
        "/* , */ # note\n" + clean, replaced(clean, "\n  }", ",\n  }"), replaced(clean, ": 8", ": \"8\""),
        replaced(clean, ": 8", ": 8.0"), replaced(clean, "auto", "Auto"),
        replaced(clean, "512000000", "\"512MB\"")}) {
    EXPECT_EQ(format_profile(parse_profile(saved)), clean) << saved;
  }
}

TEST(ProfileFile, AFaultNamesItsLineAndTheMend) {
  const std::string clean = format_profile(example);
  for (const auto& [right, wrong, mend] :
       {std::tuple("limit_count", "limit_cont", "'limit_count'"),
        std::tuple("\"widen", "\"widden", "'widen'"),
        std::tuple(": 8", ": -8", "from 0 to 1000000000, not '-8'; the nearest is 0"),
        std::tuple(": 8", ": 7.6", "the nearest is 8"),
        std::tuple(": 8", ": 1e12", "the nearest is 1000000000"),
        std::tuple("\"auto\"", "\"grpah\"", "the nearest is graph"),
        std::tuple(": 8", R"(: 8, "Limit_Count": 9)", "twice"),
        std::tuple("\"cuda\": {", R"("cuda:0": {}, "cuda": {)", "twice"),
        std::tuple("é", "\xE9", "save the file as UTF-8"),
        std::tuple("\"widen", "/* \"widen", "lacks its */"), std::tuple("\"auto\"", "auto", "not JSON"),
        std::tuple("\"version\": 1", R"("version": 3, "new": 0)", "format 3"),
        std::tuple("\"version\": 1", R"("version": 2, "schedules": {"*": {"unrolling": 3}})", "1, 2 or 4"),
        std::tuple("\"version\": 1", R"("version": 2, "schedules": {"*": {"chunk": 9}})", "usual or larger"),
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

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const UserError& error) {
    return error.what();
  }
  return "";
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(ProfileFile, PastALimitItIsRefused) {
  const auto parsing = [](const std::string& text) { return error_of([&] { parse_relaxed_json(text); }); };
  EXPECT_EQ(parsing(repeated("[", 32) + repeated("]", 32)), "");
  EXPECT_EQ(parsing(repeated("[", 33) + repeated("]", 33)), "this is nested over 32 deep");
  EXPECT_EQ(parsing("[" + repeated("0,", 2'000'000) + "]"), "the file holds over 2000000 values");
  EXPECT_EQ(parsing(repeated("/* ", 1'000'000)), "this comment lacks its */");
  EXPECT_THAT(error_of([] { read_profile("/dev/zero", as_it_is); }), HasSubstr("over 64 MiB"));
}

/// A fixture is never edited: each version that was ever written must load for ever.
TEST(ProfileFile, EveryVersionLoads) {
  const std::filesystem::path folder = JITSCOPE_PROFILE_FIXTURES;
  for (int64_t version = 1; version <= profile_format_version; ++version) {
    const Profile profile = read_profile(folder / ("version_" + std::to_string(version) + ".json"), as_it_is);
    EXPECT_EQ(profile.settings.at(0).text(), "limit_bytes=512000000");
    EXPECT_EQ(profile.settings.at(2).text(), "adj_coef@cuda=0.5");
    const Advice advice = profile.advice_for(
        {.name = "größe", .module = "__main__", .code = "5f0c2a9e41d7b388"}, "AMD EPYC 7R13, 2 cores");
    EXPECT_EQ(advice.settings.size(), 14U);
    EXPECT_EQ(advice.settings.at(13).text(), "__main__.größe:limit_count@ascend:1=3");
    EXPECT_THAT(advice.widen, testing::ElementsAre("batch.shape[0]"));
    const KeptVerdict& verdict = advice.verdicts.at(0);
    EXPECT_EQ(std::tuple(verdict.kind, verdict.size_class, verdict.side, verdict.median_ns.graph,
                         verdict.median_ns.eager),
              std::tuple("batch: float32[:, :]", 14, Side::graph, 28'300, 180'000));
    if (version < 2) continue;
    EXPECT_EQ(profile.schedules.at("3f9a61c07be2d548"),
              (KernelSchedule{256, 4, KernelSchedule::Chunk::larger}));
    EXPECT_EQ(parse_profile(format_profile(profile)).schedules, profile.schedules);
  }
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

TEST(Profile, ALoopHasTheSettingsOfItsFunctionUnlessItHasItsOwn) {
  const Profile profile = parse_profile(R"({"version": 1, "functions": {
      "main": {"settings": {"math": "fast", "limit_count": 2}},
      "main, loop at line 4": {"settings": {"limit_count": 3}}}})");
  for (const auto& [line, limit] : {std::pair(4, 3), std::pair(9, 2)}) {
    const FunctionInfo loop{.name = name_of_loop("main", line), .line = line, .loop_end = line};
    const Settings settings = resolve_settings({}, "", loop.name, {}, profile.advice_for(loop, "").settings);
    EXPECT_EQ(settings.math, Math::fast);
    EXPECT_EQ(settings.limit_count, limit);
  }
}

TEST(Profile, WhatPythonOrAWordProcessorWritesIsNamed) {
  for (const auto& [value, cause] :
       {std::pair("False", "false, not False"), std::pair("'on'", "no single quotes"),
        std::pair("“on”", "no curly quotes"), std::pair("None", "null, not None")}) {
    const std::string text =
        R"({"version": 1, "hardware": "it's False", "settings": {"frozen": )" + std::string(value) + "}}";
    EXPECT_THAT([&] { parse_profile(text); },
                testing::ThrowsMessage<std::exception>(testing::HasSubstr(cause)));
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
