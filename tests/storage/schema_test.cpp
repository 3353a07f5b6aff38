#include "storage/format/schema.h"

#include <gtest/gtest.h>

#include "engine/reasons/why.h"
#include "storage/read/session_reader.h"
#include "storage/sqlite/database.h"

namespace jitscope::storage {
namespace {

TEST(Schema, AColumnThatIsNamedLikeAnIdOrATimeIsTranslatedByAJoin) {
  for (const Table& table : session_tables()) {
    for (const Column& column : table.columns) {
      const bool needs_it =
          column.name.ends_with("_id") || column.name == "process" || column.name == "time_ns";
      EXPECT_TRUE(!needs_it || column.holds != Column::Holds::data) << table.name << "." << column.name;
    }
  }
}

TEST(Schema, TheSentencesOfFormat1GetTheirCodesAndKinds) {
  Database old = Database::in_memory();
  old.execute(session_schema(1));
  old.execute(R"sql(
      INSERT INTO session (id) VALUES ('old');
      INSERT INTO fallbacks VALUES (0, 1, 'a.py', 1, 'ran on the host, not on cuda: only NumPy has a loop for it'),
                                   (0, 2, 'a.py', 2, 'its graph alone is over limit_size'),
                                   (0, 3, 'a.py', 3, 'a debugger or a coverage tool follows its lines'),
                                   (0, 4, 'a.py', 4, 'a call to f is not compiled'))sql");
  old.execute(session_upgrade(1));
  SessionReader session(std::move(old));
  EXPECT_EQ(session.fallbacks(1).at(0).kind, Fallback::Kind::host);
  EXPECT_EQ(session.fallbacks(2).at(0).code, Why::over_limit_size);
  EXPECT_EQ(session.fallbacks(3).at(0).code, Why::debugger);
  const FallbackRow other = session.fallbacks(4).at(0);
  EXPECT_EQ(std::tie(other.kind, other.code, other.reason),
            std::tuple(Fallback::Kind::cpython, std::optional<Why>(), "a call to f is not compiled"));
}

}  // namespace
}  // namespace jitscope::storage
