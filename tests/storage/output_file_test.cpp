#include "storage/export/output_file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "engine/core/errors.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

class Output : public testing::Test {
 protected:
  Output() { fs::create_directory(folder); }
  ~Output() override { fs::remove_all(folder); }

  static std::string contents_of(const fs::path& file) {
    std::ifstream stream(file);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  [[nodiscard]] auto count_files() const { return std::distance(fs::directory_iterator(folder), {}); }

  const fs::path folder = fs::temp_directory_path() / ("jitscope-output-" + std::to_string(getpid()));
  /// The longest name that a file may have.
  const fs::path path = folder / std::string(255, 'p');
};

TEST_F(Output, TheOldContentsStayUntilTheNewAreWhole) {
  std::ofstream(path) << "old";
  EXPECT_THROW(OutputFile(path, false), UserError);
  OutputFile(path, true).write("abandoned");
  OutputFile file(path, true);
  file.write(std::string(100'000, 'n'));
  EXPECT_EQ(contents_of(path), "old");
  file.commit();
  EXPECT_EQ(contents_of(path), std::string(100'000, 'n'));
  EXPECT_EQ(count_files(), 1);
}

TEST_F(Output, AFileThatAppearsMeanwhileIsNotOverwritten) {
  {
    OutputFile file(path, false);
    file.write("ours");
    std::ofstream(path) << "theirs";
    EXPECT_THAT([&] { file.commit(); },
                testing::ThrowsMessage<UserError>(testing::HasSubstr("exists already")));
  }
  EXPECT_EQ(contents_of(path), "theirs");
  EXPECT_EQ(count_files(), 1);
}

}  // namespace
}  // namespace jitscope::storage
