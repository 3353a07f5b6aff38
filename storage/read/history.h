#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "storage/format/device_tables.h"
#include "storage/read/call_index.h"
#include "storage/read/samples.h"
#include "storage/read/session_reader.h"

namespace jitscope::storage {

inline constexpr int64_t never_ns = INT64_MAX;

/// As people read it. A replay counts its own entries from 2^31, to keep them apart from recorded ones.
constexpr EntryId entry_number(EntryId id) { return id & INT32_MAX; }

/// A capture or a compile, and what it added to its entry.
struct Build {
  enum class Kind : uint8_t { capture, compile, growth };

  Kind kind = Kind::capture;
  /// When the entry had it.
  int64_t time_ns = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
};

/// One entry, from its capture to its eviction.
struct EntryLife {
  EntryId id = 0;
  FunctionId function = 0;
  int64_t process = first_process;
  /// The first ends with its device, unless that is the CPU, and with its process if there are several.
  std::string signature;
  std::string signature_on_any_device;
  Device device;
  /// As Pattern::reach.
  uint64_t reach = 0;
  uint8_t mask_bit = 0;
  bool is_inherited = false;
  /// Why its compile failed, if it did.
  std::string error;

  int64_t added_ns = 0;
  int64_t compiled_ns = never_ns;
  /// By an eviction, or because its function was freed.
  int64_t gone_ns = never_ns;
  std::optional<Evicted> eviction;
  /// The entries before and after it that fit the same calls.
  EntryId rebuilds = 0;
  EntryId rebuilt_as = 0;
  /// Empty for a function's first.
  Missed miss;
  std::vector<Build> builds;
  std::vector<std::pair<int64_t, Decided>> verdicts;
  std::vector<std::pair<int64_t, bool>> pinnings;
  /// The recorded entry that has its guards and graphs: itself, unless it is predicted. 0 if none has.
  EntryId recorded_as = 0;

  [[nodiscard]] bool is_held_at(int64_t time_ns) const { return added_ns <= time_ns && time_ns < gone_ns; }
  [[nodiscard]] bool is_pinned_at(int64_t time_ns) const;
  /// `amount` is Build::nodes or Build::bytes.
  [[nodiscard]] int64_t size_at(int64_t time_ns, int64_t Build::* amount) const;
};

struct StatusRow {
  Verdict verdict = Verdict::unknown;
  std::string reason;
};

struct FunctionHistory : FunctionRow {
  /// Positions in History::entries, oldest first.
  std::vector<size_t> entries;
  std::vector<std::pair<int64_t, StatusRow>> statuses;

  /// By device.
  std::vector<DeviceUse> uses;

  /// Those that it ran on, the CPU first.
  [[nodiscard]] std::vector<Device> devices() const;
  /// That of its latest call.
  [[nodiscard]] Device device() const { return stored_device(stats.device); }
  [[nodiscard]] bool was_timed(Device on, Side side) const;
  /// As a scope of settings.
  [[nodiscard]] std::string full_name() const;
};

/// All that happened in a session, or that a replay says would have. It never changes, so any thread may
/// read it; a session that grows gives a new one.
struct History {
  SessionInfo info;
  bool is_predicted = false;
  /// Later calls have yet to be read.
  bool is_partial = false;
  /// By falling self time.
  std::vector<FunctionHistory> functions;
  /// By id, and so by age.
  std::vector<EntryLife> entries;
  std::vector<TimedSetting> settings;
  CallIndex calls;
  /// As they were recorded, even if the rest is predicted.
  Samples samples;
  /// The process of each thread.
  std::map<int64_t, int64_t> threads;
  std::shared_ptr<const std::unordered_map<SchemaId, CallSchema>> schemas;
  std::unordered_map<FunctionId, size_t> function_positions;
  /// The median plain eager call, by function, reach and size class. For calls with no entry, the code of
  /// their device stands for the reach.
  std::map<std::tuple<FunctionId, uint64_t, uint8_t>, float> eager_medians_ns;

  /// These give null if there is none.
  [[nodiscard]] const FunctionHistory* function(FunctionId id) const;
  [[nodiscard]] const EntryLife* entry(EntryId id) const;
  [[nodiscard]] const CallSchema* schema_of(const Call& call) const;

  [[nodiscard]] int64_t process_of(int64_t thread) const;
  [[nodiscard]] std::string name_of_process(int64_t process) const;
  [[nodiscard]] std::string name_of(FunctionId id) const;
  /// With null, for the functions that have no values of their own.
  [[nodiscard]] Settings settings_at(int64_t time_ns, const FunctionHistory* function,
                                     std::optional<Device> on = std::nullopt) const;
  [[nodiscard]] std::vector<SettingChange> changes_until(int64_t time_ns) const;
  /// What a call of that entry and size class takes eagerly, if that was ever timed.
  [[nodiscard]] std::optional<double> eager_ns(EntryId id, uint8_t size_class) const;
};

using HistoryPtr = std::shared_ptr<const History>;

/// The median of values that each stand for a number of calls.
class WeightedMedian {
 public:
  /// A value of 0 is unknown, and is left out.
  void add(float value, uint32_t weight) {
    if (value > 0 && weight > 0) items_.emplace_back(value, weight);
  }
  [[nodiscard]] std::optional<double> take();

 private:
  std::vector<std::pair<float, uint32_t>> items_;
};

}  // namespace jitscope::storage
