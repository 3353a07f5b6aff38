#pragma once

// A stand-in for Huawei's CANN at its C interface. Work waits in its stream until something waits for it.
// A call that breaks a documented rule fails, is printed, and counts under "violations".
//
// The environment: DOUBLE_ASCEND_DEVICES (2 by default) and DOUBLE_ASCEND_CHIP (Ascend910B3).
// `Knobs` lists what double_set and double_get take.

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace cann_double {

enum Code : int {  // NOLINT(performance-enum-size)
  bad_parameter = 107000,
  bad_device = 107001,
  no_context = 107002,
  stream_of_another_context = 107003,
  stream_is_capturing = 107027,
  stream_is_not_capturing = 107029,
  barred_by_capture = 107030,
  ended_on_wrong_thread = 107038,
  not_initialised = 100001,
  initialised_twice = 100002,
  null_argument = 161001,
  bad_dtype_or_shape = 161002,
  feature_unsupported = 207000,
  out_of_memory = 207001,
  out_of_streams = 207008,
  core_fault = 507015,
  capture_invalidated = 507903,
  operator_internal = 561000,
};

struct Knobs {
  // To set.
  long long memory_limit = 0;     ///< Bytes on all devices; 0 is none.
  long long stream_limit = 1984;  ///< Each graph takes one too.
  long long fail_next_sync = 0;
  long long fail_capture_begin = 0;          ///< The code to fail with.
  long long fail_capture_after = -1;         ///< So many calls are captured before a capture becomes invalid.
  long long fail_marking = 0;                ///< No executor can be made repeatable.
  long long rejected_dtype = -1;             ///< An aclDataType that no operator takes.
  long long rejection = bad_dtype_or_shape;  ///< The code that it is rejected with.
  long long saturation = 0;                  ///< Makes a modern chip saturate as the older ones do.

  // To get.
  long long violations = 0;
  long long allocated_bytes = 0;
  long long queued = 0;
  long long live_graphs = 0;
  long long live_streams = 0;
  long long live_descriptors = 0;
  long long live_executors = 0;
  long long open_captures = 0;
  long long captures_begun = 0;
  long long graph_launches = 0;
  long long first_phases = 0;
  long long second_phases = 0;
};

Knobs& knobs();

struct Block {
  char* start = nullptr;
  size_t bytes = 0;
  /// None for pinned memory.
  std::optional<int> device;
};

struct Work {
  std::function<void()> run;
  /// Memory and graphs that must outlive it.
  std::vector<std::shared_ptr<const void>> needs;
};

struct Capture {
  std::thread::id thread;
  int mode = 0;
  bool is_invalid = false;
  std::vector<Work> work;
};

struct Stream {
  int device = 0;
  std::deque<Work> queue;
  uint64_t finished = 0;
  std::optional<Capture> capture;
};

enum class Needs : uint8_t { nothing, initialisation, context };

/// Runs one call of the interface, alone, and gives its status.
int serve(const char* name, Needs needs, const std::function<void()>& body);
/// Ends the call with a failure that a correct caller may meet.
[[noreturn]] void fail(long long code, const std::string& why);
/// Ends the call as a violation unless the rule holds.
void require(bool holds, Code code, const char* rule);

/// Handles are never used twice, so that a stale one shows.
void* new_handle();

template <class Table>
auto& look_up(Table& table, const void* handle, const char* rule, Code code = bad_parameter) {
  const auto found = table.find(handle);
  require(found != table.end(), code, rule);
  return found->second;
}

/// It must belong to the current context.
Stream& stream_of(const void* handle);
void enqueue(Stream& stream, Work work);
/// The block of the current device that holds all these bytes.
std::shared_ptr<const Block> device_block(const void* start, size_t bytes);
void reserve_stream();

enum class Chip : uint8_t { modern, first_910, inference_310p, edge_310b };
Chip chip();
bool saturates();

}  // namespace cann_double
