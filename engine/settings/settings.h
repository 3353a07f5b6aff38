#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/core/device.h"
#include "engine/core/math_rules.h"
#include "engine/core/precision.h"

namespace jitscope {

enum class Mode : uint8_t { automatic, graph, eager };
enum class EvictionRule : uint8_t { least_used, least_recent, cheapest };
enum class BackendPolicy : uint8_t { native, vendor, numpy };

/// What the setting `device` names: one device, or several to sample.
class DeviceList {
 public:
  static constexpr size_t most_devices = 8;

  /// "cuda", "cpu,cuda:1". Throws UserError, saying what would be valid.
  static DeviceList named(std::string_view names);
  [[nodiscard]] std::string names() const;
  /// Never empty, and none comes twice.
  [[nodiscard]] std::span<const Device> all() const { return {devices_.data(), size_}; }
  [[nodiscard]] bool has_several() const { return size_ > 1; }
  bool operator==(const DeviceList&) const = default;

 private:
  std::array<Device, most_devices> devices_{};
  uint8_t size_ = 1;
};

/// The values in force for one function. `setting_table` describes each.
struct Settings {
  Mode mode = Mode::automatic;
  double adj_coef = 0.1;
  int64_t sample_count = 5;
  bool frozen = false;
  int64_t min_instructions = 0;
  int64_t limit_count = 8;
  int64_t limit_size = 0;
  EvictionRule eviction = EvictionRule::least_used;
  int64_t dynamic_after = 3;
  bool scalars_as_inputs = false;
  /// The one of `devices` that the function runs on now.
  Device device;
  BackendPolicy backend_policy = BackendPolicy::native;
  Precision precision = Precision::keep;
  Math math = Math::exact;
  int64_t limit_bytes = int64_t{1} << 30;
  int64_t threads = 0;
  /// Whether they were set for this very function. Otherwise a caller's own value holds inside it too.
  bool has_own_backend_policy = false;
  bool has_own_precision = false;
  bool has_own_math = false;
  DeviceList devices;

  bool operator==(const Settings&) const = default;
};

struct SettingInfo {
  std::string_view name;
  std::string_view meaning;
  /// Throws UserError, saying what would be valid, and then changes nothing.
  void (*parse)(Settings& settings, std::string_view text);
  std::string (*format)(const Settings& settings);
  bool has_function_scope = true;
  /// Every value, if it has few.
  std::span<const std::string_view> choices;
};

std::span<const SettingInfo> setting_table();
/// Throws UserError, naming the nearest setting.
const SettingInfo& setting_named(std::string_view name);

/// A valid value for a setting, in one scope.
struct Assignment {
  std::string name;
  std::string value;
  /// A qualified name, with or without its module; empty for every function.
  std::string function;
  /// Empty for every device.
  std::string device;

  /// Both throw UserError, and spell the value as `format` does.
  static Assignment checked(std::string_view name, std::string_view value, std::string_view function = "",
                            std::string_view device = "");
  /// The key may have a scope of its own, as in "step:adj_coef@cuda=0.2".
  static Assignment parse(std::string_view key_equals_value, std::string_view function = "",
                          std::string_view device = "");

  /// As `parse` reads it.
  [[nodiscard]] std::string text() const;
  bool operator==(const Assignment&) const = default;
  void apply_to(Settings& settings) const { setting_named(name).parse(settings, value); }
  [[nodiscard]] bool has_place_of(const Assignment& other) const {
    return name == other.name && function == other.function && device == other.device;
  }
};

/// Reads "4096", "512MB" or "1.5 GiB". Throws UserError, saying what would be valid.
int64_t parse_bytes(std::string_view text);
/// "512 B", "1.50 MiB".
std::string format_bytes(int64_t bytes);
/// The choice that `word` may be a misspelling of; empty if none is close.
std::string_view nearest_choice(std::string_view word, std::span<const std::string_view> choices);

}  // namespace jitscope
