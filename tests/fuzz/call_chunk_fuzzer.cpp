#include <utility>

#include "engine/core/errors.h"
#include "storage/format/call_chunk.h"
#include "storage/read/call_index.h"

using namespace jitscope;
using namespace jitscope::storage;

namespace {

struct Chunk {
  std::vector<Call> calls;
  std::vector<int64_t> values;

  /// Each call with its own values, since calls may share them.
  [[nodiscard]] auto spelt_out() const {
    std::vector<std::pair<Call, std::vector<int64_t>>> all;
    for (Call call : calls) {
      const auto own = std::span(values).subspan(std::exchange(call.first_value, 0), call.value_count);
      all.emplace_back(call, std::vector(own.begin(), own.end()));
    }
    return all;
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  Chunk read;
  try {
    decode_calls({data, size}, read.calls, read.values);
  } catch (const UserError&) {
    return 0;
  }
  Chunk again;
  decode_calls(encode_calls(read.calls, read.values), again.calls, again.values);
  expect(again.spelt_out() == read.spelt_out(), "the calls survive being packed again");

  CallIndexBuilder builder;
  builder.add(1, {data, size});
  int64_t count = 0;
  builder.index().for_each_total(
      {}, [&](const CallTotals& totals) { count += totals.calls.eager + totals.calls.graph; });
  expect(count == std::ssize(read.calls), "the index counts every call");
  return 0;
}
