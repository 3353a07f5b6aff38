#include <utility>

#include "storage/profile/profile_file.h"
#include "storage/profile/relaxed_json.h"

using namespace jitscope;
using namespace jitscope::storage;

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  std::string written;
  try {
    written = format_profile(parse_profile({data, size}));
  } catch (const LineError& error) {
    expect(error.line >= 1 && std::cmp_less_equal(error.line, size + 1),
           "the error names a line of the file");
    return 0;
  }
  expect(format_profile(parse_profile(written)) == written, "the profile survives being written again");
  return 0;
}
