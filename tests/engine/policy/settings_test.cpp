#include <gmock/gmock.h>

#include "engine/core/errors.h"
#include "engine/policy/settings_store.h"

namespace jitscope {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Settings, ValuesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(Assignment::parse("mode= Auto ").value, "auto");
  EXPECT_EQ(Assignment::parse("limit_count=8.0").value, "8");
  EXPECT_EQ(Assignment::parse("adj_coef=+.5").value, "0.5");
}

TEST(Settings, ABadValueNamesWhatWouldBeValid) {
  for (const auto& [text, mend] :
       {std::pair("adj_coef=-1", "above -1"), std::pair("adj_coef=nan", "above -1"),
        std::pair("limit_count=2.5", "whole number"), std::pair("sample_count=0", "from 1"),
        std::pair("mode=fast", "auto, graph, eager"), std::pair("limit_cont=1", "'limit_count'"),
        std::pair("colour=red", "the settings are mode"), std::pair("mode", "KEY=VALUE")}) {
    const char* assignment = text;
    EXPECT_THAT([&] { Assignment::parse(assignment); }, ThrowsMessage<UserError>(HasSubstr(mend)));
  }
  EXPECT_THAT([] { Assignment::parse("threads=2", "step"); },
              ThrowsMessage<UserError>(HasSubstr("whole process")));
}

TEST(Settings, TheNarrowestScopeWinsAndThenTheLaterOrigin) {
  const auto count = [](const char* value, const char* function, Origin origin) {
    return SettingChange{{"limit_count", value, function}, origin};
  };
  const std::vector changes{count("1", "", Origin::live), count("2", "", Origin::program),
                            count("3", "app.tuned", Origin::command_line)};
  const std::vector<Assignment> decorator{{"limit_count", "4", ""}};
  EXPECT_EQ(resolve_settings(changes, "app", "other").limit_count, 1);
  EXPECT_EQ(resolve_settings(changes, "app", "other", decorator).limit_count, 4);
  EXPECT_EQ(resolve_settings(changes, "app", "tuned", decorator).limit_count, 3);
  EXPECT_EQ(resolve_settings(changes, "elsewhere", "tuned").limit_count, 1);
}

TEST(Settings, ADeviceScopeLiesBetweenTheGlobalOneAndAFunctions) {
  std::vector<SettingChange> changes{{{"limit_count", "1"}, Origin::live},
                                     {{"limit_count", "2", "", "cuda"}, Origin::profile},
                                     {{"limit_count", "3", "own"}, Origin::profile},
                                     {{"limit_count", "4", "own", "cpu"}, Origin::profile}};
  EXPECT_EQ(resolve_settings(changes, "app", "other").limit_count, 1);
  EXPECT_EQ(resolve_settings(changes, "app", "own").limit_count, 4);
  changes.push_back({{"device", "cuda"}});
  EXPECT_EQ(resolve_settings(changes, "app", "other").limit_count, 2);
  EXPECT_EQ(resolve_settings(changes, "app", "own").limit_count, 3);
}

}  // namespace
}  // namespace jitscope
