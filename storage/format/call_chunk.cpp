#include "storage/format/call_chunk.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "engine/core/hash.h"
#include "engine/records/pattern.h"
#include "storage/format/varint.h"

namespace jitscope::storage {
namespace {

using namespace varint;

/// Far more than the recorder packs. A call may take three bytes in the file, and takes eighty in memory.
constexpr size_t most_calls = size_t{1} << 20;
/// Over two years, and far from overflowing in a sum.
constexpr int64_t latest_time_ns = int64_t{1} << 56;

/// In a call's first byte, which optional numbers follow.
enum Present : uint8_t {
  new_flags = 1,
  new_signature = 2,
  new_tick_gap = 4,
  new_tick_span = 8,
  new_caller = 16,
  overhead = 32,
  children = 64,
  failed = 128,
};

/// A call's device shares a number with its flags, so that a call on the CPU pays nothing for it.
constexpr unsigned flag_bits = 16;

uint32_t flags_and_device(const Call& call) {
  return static_cast<uint32_t>(call.device.code()) << flag_bits | call.flags;
}

void take_flags_and_device(std::string_view& bytes, Call& call) {
  const uint64_t number = take(bytes);
  const uint64_t code = number >> flag_bits;
  call.flags = static_cast<uint16_t>(number);
  call.device = {static_cast<Device::Kind>(code & 3), static_cast<uint8_t>(code >> 2)};
  if (call.device.kind > Device::Kind::ascend || std::cmp_not_equal(code, call.device.code())) {
    report_damage("a call ran on an unknown device");
  }
}

int64_t wrapping_sum(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}

int64_t wrapping_difference(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) - static_cast<uint64_t>(right));
}

int64_t possible_time(int64_t time_ns, int64_t least_ns) {
  if (time_ns < least_ns || time_ns > latest_time_ns) report_damage("a call has an impossible time");
  return time_ns;
}

/// Each signature is spelt out once in a chunk, and then known by its number.
class SignatureWriter {
 public:
  explicit SignatureWriter(std::span<const int64_t> values) : values_(values) {}

  [[nodiscard]] bool are_alike(const Call& left, const Call& right) const {
    return left.function == right.function && left.entry == right.entry && left.schema == right.schema &&
           left.size_class == right.size_class && std::ranges::equal(values_of(left), values_of(right));
  }

  void write(std::string& bytes, const Call& call) {
    Hash hash;
    hash.add(call.function).add(call.entry).add(call.schema);
    for (const int64_t value : values_of(call)) hash.add(value);
    Known& known = known_[hash.value()];
    if (known.call != nullptr && are_alike(*known.call, call)) return put(bytes, known.number);
    known = {&call, ++count_};
    for (const uint64_t number :
         {0U, call.function, call.entry, call.schema, 0U + call.size_class, 0U + call.value_count}) {
      put(bytes, number);
    }
    for (size_t column = 0; column < call.value_count; ++column) {
      put_near(bytes, values_of(call)[column], last_values_[column]);
      last_values_[column] = values_of(call)[column];
    }
  }

 private:
  struct Known {
    const Call* call = nullptr;
    uint32_t number = 0;
  };

  [[nodiscard]] std::span<const int64_t> values_of(const Call& call) const {
    return call.value_count == 0 ? std::span<const int64_t>()
                                 : values_.subspan(call.first_value, call.value_count);
  }

  std::span<const int64_t> values_;
  std::unordered_map<uint64_t, Known> known_;
  uint32_t count_ = 0;
  std::array<int64_t, CallSchema::most_columns> last_values_{};
};

class SignatureReader {
 public:
  explicit SignatureReader(std::vector<int64_t>& values) : values_(values) {}

  void read(std::string_view& bytes, Call& call) {
    uint64_t number = take(bytes);
    if (number > known_.size()) report_damage("a call refers to a signature that its chunk lacks");
    if (number == 0) number = read_new(bytes);
    const Known& known = known_[number - 1];
    call.function = known.function;
    call.entry = known.entry;
    call.schema = known.schema;
    call.size_class = known.size_class;
    call.first_value = known.first_value;
    call.value_count = known.value_count;
  }

 private:
  struct Known {
    FunctionId function;
    EntryId entry;
    SchemaId schema;
    uint32_t first_value;
    uint8_t size_class;
    uint8_t value_count;
  };

  size_t read_new(std::string_view& bytes) {
    Known& known = known_.emplace_back();
    known.function = static_cast<FunctionId>(take(bytes));
    known.entry = static_cast<EntryId>(take(bytes));
    known.schema = static_cast<SchemaId>(take(bytes));
    const uint64_t size_class = take(bytes);
    if (size_class >= size_classes) report_damage("a call has an impossible size");
    known.size_class = static_cast<uint8_t>(size_class);
    const uint64_t count = take(bytes);
    if (count > CallSchema::most_columns) report_damage("a call's signature has too many values");
    known.value_count = static_cast<uint8_t>(count);
    known.first_value = count == 0 ? 0 : static_cast<uint32_t>(values_.size());
    for (size_t column = 0; column < count; ++column) {
      values_.push_back(last_values_[column] = take_near(bytes, last_values_[column]));
    }
    return known_.size();
  }

  std::vector<int64_t>& values_;
  std::vector<Known> known_;
  std::array<int64_t, CallSchema::most_columns> last_values_{};
};

}  // namespace

std::string encode_calls(std::span<const Call> calls, std::span<const int64_t> values) {
  std::string bytes;
  SignatureWriter signatures(values);
  Call previous;
  Tick previous_gap = 0;
  for (const Call& call : calls) {
    const Tick gap = wrapping_difference(call.begin_tick, previous.end_tick);
    const Tick span = wrapping_difference(call.end_tick, call.begin_tick);
    const unsigned present =
        (flags_and_device(call) != flags_and_device(previous) ? new_flags : 0) |
        (signatures.are_alike(call, previous) ? 0 : new_signature) |
        (gap != previous_gap ? new_tick_gap : 0) |
        (span != wrapping_difference(previous.end_tick, previous.begin_tick) ? new_tick_span : 0) |
        (call.parent != previous.parent || call.depth != previous.depth ? new_caller : 0) |
        (call.failure_mask != 0 ? failed : 0) | (call.overhead_ns != 0 ? overhead : 0) |
        (call.children_ns != 0 ? children : 0);
    bytes += static_cast<char>(present);
    // A recursive call is logged after the calls inside it, so gaps may be negative.
    put_near(bytes, call.start_ns, wrapping_sum(previous.start_ns, previous.duration_ns));
    put(bytes, call.duration_ns);
    if ((present & new_flags) != 0) put(bytes, flags_and_device(call));
    if ((present & new_signature) != 0) signatures.write(bytes, call);
    if ((present & new_tick_gap) != 0) put_near(bytes, gap);
    if ((present & new_tick_span) != 0) put_near(bytes, span);
    if ((present & new_caller) != 0) {
      put(bytes, call.parent);
      put(bytes, call.depth);
    }
    if ((present & overhead) != 0) put(bytes, call.overhead_ns);
    if ((present & children) != 0) put(bytes, call.children_ns);
    if ((present & failed) != 0) put(bytes, call.failure_mask);
    if (call.has(Call::batch)) put(bytes, call.iterations);
    previous = call;
    previous_gap = gap;
  }
  return bytes;
}

void decode_calls(std::string_view bytes, std::vector<Call>& calls, std::vector<int64_t>& values) {
  SignatureReader signatures(values);
  Call call;
  Tick gap = 0;
  Tick span = 0;
  const auto take_duration = [&] { return possible_time(static_cast<int64_t>(take(bytes)), 0); };
  for (size_t count = 0; !bytes.empty(); ++count) {
    if (count == most_calls) report_damage("a chunk holds too many calls");
    const auto present = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    call.start_ns = possible_time(take_near(bytes, call.end_ns()), -latest_time_ns);
    call.duration_ns = take_duration();
    if ((present & new_flags) != 0) take_flags_and_device(bytes, call);
    if ((present & new_signature) != 0) signatures.read(bytes, call);
    if ((present & new_tick_gap) != 0) gap = take_near(bytes);
    if ((present & new_tick_span) != 0) span = take_near(bytes);
    if ((present & new_caller) != 0) {
      call.parent = static_cast<FunctionId>(take(bytes));
      call.depth = static_cast<uint16_t>(take(bytes));
    }
    call.overhead_ns = (present & overhead) != 0 ? take_duration() : 0;
    call.children_ns = (present & children) != 0 ? take_duration() : 0;
    call.failure_mask = (present & failed) != 0 ? static_cast<uint32_t>(take(bytes)) : 0;
    call.iterations = call.has(Call::batch) ? static_cast<uint32_t>(take(bytes)) : 1;
    call.begin_tick = wrapping_sum(call.end_tick, gap);
    call.end_tick = wrapping_sum(call.begin_tick, span);
    calls.push_back(call);
  }
}

}  // namespace jitscope::storage
