#include "engine/reasons/reason.h"

#include <gtest/gtest.h>

#include <regex>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

TEST(Reason, WrapsItsCauseAndKeepsItsCodeAndRemedy) {
  const Reason inner(Why::container_change, "table['key']");
  const Reason outer(Why::at_line, "model.py", 41, Reason(Why::inside_call, "step", inner));
  EXPECT_EQ(outer.text(),
            "model.py:41: a change to table['key'], which Python holds, is not compiled, inside step()");
  EXPECT_EQ(outer.code(), Why::container_change);
  EXPECT_EQ(outer.remedy(), row_of(Why::container_change).remedy);
  EXPECT_EQ(Reason(Why::float_sum, inner).remedy(), row_of(Why::float_sum).remedy);
}

TEST(Reason, WordsOfTheProgramPickNoRemedyAndFillNoPlaceholder) {
  const Reason reason(Why::call, "handlers['an import {name}']");
  EXPECT_EQ(reason.remedy(), "");
  EXPECT_EQ(reason.text(), "a call to handlers['an import {name}'] is not compiled");
}

TEST(Reason, RedactsOnlyWhatMayQuoteTheProgram) {
  Reason reason(Why::at_line, "v2.py", 41, Reason(Why::named_operand, "rates[70123]", "Model3"));
  reason.redact([](std::string_view /*text*/) { return "hidden"; });
  EXPECT_EQ(
      reason.text(),
      "v2.py:41: NumPy is given hidden, an object of type Model3, and only plain arrays and numbers compile");
}

TEST(Reason, TravelsInAnException) {
  EXPECT_EQ(reason_of(Unsupported(Why::too_many_nodes, 7)), Reason(Why::too_many_nodes, 7));
  EXPECT_STREQ(Unsupported(Why::too_many_nodes, 7).what(), "the graph has over 7 nodes");
  EXPECT_EQ(reason_of(std::runtime_error("out of luck")).text(), "out of luck");
}

TEST(ReasonTable, HasOnlyKnownPlaceholdersAndFindsEachRowByName) {
  const std::regex well_formed(R"(([^{}]|\{(name|text|cause)\})+)");
  for (const ReasonRow& row : reason_table) {
    EXPECT_TRUE(std::regex_match(row.wording.begin(), row.wording.end(), well_formed)) << row.name;
    EXPECT_EQ(name_of(why_named(row.name).value()), row.name);
  }
  EXPECT_EQ(why_named("of_a_later_release"), std::nullopt);
}

}  // namespace
}  // namespace jitscope
