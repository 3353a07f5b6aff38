#include "storage/call_chunk.h"

#include "engine/core/errors.h"

namespace jitscope::storage {
namespace {

/// In the byte after the call's flags, which optional numbers follow.
enum Present : uint8_t { new_entry = 1, new_parent = 2, overhead = 4, children = 8 };

constexpr unsigned payload_bits = 7;
constexpr uint8_t more_follows = 0x80;

void put(std::string& bytes, uint64_t number) {
  for (; number >= more_follows; number >>= payload_bits) bytes += static_cast<char>(number | more_follows);
  bytes += static_cast<char>(number);
}

uint64_t take(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += payload_bits) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte} % more_follows << shift;
    if (byte < more_follows) return number;
  }
  throw UserError("the session is damaged: a chunk of calls ends in the middle of a number");
}

/// A recursive call is logged after the calls inside it, so a gap may be negative.
uint64_t zigzag(uint64_t gap) { return (gap << 1) ^ (0 - (gap >> 63)); }
uint64_t unzigzag(uint64_t number) { return (number >> 1) ^ (0 - (number & 1)); }

uint64_t end_of(const Call& call) {
  return static_cast<uint64_t>(call.start_ns) + static_cast<uint64_t>(call.duration_ns);
}

}  // namespace

std::string encode_calls(std::span<const Call> calls) {
  std::string bytes;
  Call previous;
  for (const Call& call : calls) {
    const unsigned present = (call.entry != previous.entry ? new_entry : 0) |
                             (call.parent != previous.parent ? new_parent : 0) |
                             (call.overhead_ns != 0 ? overhead : 0) | (call.children_ns != 0 ? children : 0);
    put(bytes, call.flags);
    put(bytes, present);
    put(bytes, zigzag(call.start_ns - end_of(previous)));
    put(bytes, call.duration_ns);
    if ((present & new_entry) != 0) put(bytes, call.entry);
    if ((present & new_parent) != 0) put(bytes, call.parent);
    if ((present & overhead) != 0) put(bytes, call.overhead_ns);
    if ((present & children) != 0) put(bytes, call.children_ns);
    previous = call;
  }
  return bytes;
}

std::vector<Call> decode_calls(std::string_view bytes, FunctionId function) {
  std::vector<Call> calls;
  Call call{.function = function};
  const auto take_duration = [&] { return static_cast<int64_t>(take(bytes) & INT64_MAX); };
  while (!bytes.empty()) {
    call.flags = static_cast<uint8_t>(take(bytes));
    const uint64_t present = take(bytes);
    call.start_ns = static_cast<int64_t>(end_of(call) + unzigzag(take(bytes)));
    call.duration_ns = take_duration();
    if ((present & new_entry) != 0) call.entry = static_cast<EntryId>(take(bytes));
    if ((present & new_parent) != 0) call.parent = static_cast<FunctionId>(take(bytes));
    call.overhead_ns = (present & overhead) != 0 ? take_duration() : 0;
    call.children_ns = (present & children) != 0 ? take_duration() : 0;
    calls.push_back(call);
  }
  return calls;
}

}  // namespace jitscope::storage
