#include "engine/settings/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "engine/core/ascii.h"
#include "engine/core/errors.h"

namespace jitscope {
namespace {

constexpr std::array<std::string_view, 3> mode_names{"auto", "graph", "eager"};
constexpr std::array<std::string_view, 3> eviction_names{"least_used", "least_recent", "cheapest"};
constexpr std::array<std::string_view, 3> backend_policy_names{"native", "vendor", "numpy"};
/// Each way to say no is followed by its yes.
constexpr std::array<std::string_view, 8> flag_names{"false", "true", "0", "1", "no", "yes", "off", "on"};
constexpr int64_t largest_count = 1'000'000'000;

/// Says what would be valid, and which of that is nearest to what was given.
class NearMiss : public UserError {
 public:
  NearMiss(const std::string& valid, std::string_view nearest_valid)
      : UserError(valid), nearest(nearest_valid) {}
  std::string nearest;
};

/// Unlike strtod, from_chars ignores the locale.
std::optional<double> finite_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

template <auto member, int64_t least, int64_t most>
constexpr SettingInfo count(std::string_view name, std::string_view meaning, bool has_function_scope = true) {
  return {name, meaning,
          [](Settings& settings, std::string_view text) {
            const std::optional<double> value = finite_number(text);
            if (!value || *value != std::floor(*value) || *value < least || *value > most) {
              throw NearMiss(
                  fmt::format("a whole number from {} to {}", least, most),
                  value ? std::to_string(std::llround(std::clamp<double>(*value, least, most))) : "");
            }
            settings.*member = static_cast<int64_t>(*value);
          },
          [](const Settings& settings) { return std::to_string(settings.*member); }, has_function_scope};
}

template <auto member, const auto& names>
constexpr SettingInfo choice(std::string_view name, std::string_view meaning) {
  return {name,
          meaning,
          [](Settings& settings, std::string_view text) {
            const auto* found = std::ranges::find(names, text);
            if (found == names.end()) {
              throw NearMiss(fmt::format("one of {}", fmt::join(names, ", ")), nearest_choice(text, names));
            }
            using Enum = std::remove_reference_t<decltype(settings.*member)>;
            settings.*member = static_cast<Enum>(found - names.begin());
          },
          [](const Settings& settings) { return std::string(names[static_cast<size_t>(settings.*member)]); },
          true,
          names};
}

template <auto member>
constexpr SettingInfo flag(std::string_view name, std::string_view meaning) {
  return {name,
          meaning,
          [](Settings& settings, std::string_view text) {
            const auto* found = std::ranges::find(flag_names, text);
            if (found == flag_names.end()) {
              throw NearMiss("true or false", nearest_choice(text, std::span(flag_names).first(2)));
            }
            settings.*member = (found - flag_names.begin()) % 2 == 1;
          },
          [](const Settings& settings) { return std::string(flag_names[settings.*member ? 1 : 0]); },
          true,
          std::span(flag_names).first(2)};
}

void parse_adj_coef(Settings& settings, std::string_view text) {
  const std::optional<double> value = finite_number(text);
  if (!value || *value <= -1) throw UserError("a number above -1");
  settings.adj_coef = *value;
}

void parse_device(Settings& settings, std::string_view text) {
  settings.devices = DeviceList::named(text);
  settings.device = settings.devices.all()[0];
}

constexpr std::array table{
    choice<&Settings::mode, mode_names>("mode",
                                        "`auto` measures and picks; `graph` compiles at each miss and always "
                                        "runs the graph; `eager` never compiles"),
    SettingInfo{"adj_coef", "eager serves when graph time × (1 + `adj_coef`) > eager time; above -1",
                parse_adj_coef,
                [](const Settings& settings) { return fmt::format("{}", settings.adj_coef); }},
    count<&Settings::sample_count, 1, 1'000'000>("sample_count", "timed calls of each kind before a verdict"),
    flag<&Settings::frozen>("frozen",
                            "keep the profile's verdicts, compile at once and never sample, so that every "
                            "run takes the same sides"),
    count<&Settings::min_instructions, 0, largest_count>(
        "min_instructions", "in `auto`, a function with fewer bytecode instructions stays eager"),
    count<&Settings::limit_count, 0, largest_count>(
        "limit_count", "most entries a function keeps on a device, the newest included; 0 is no limit"),
    count<&Settings::limit_size, 0, largest_count>(
        "limit_size", "most graph nodes a function keeps on a device; 0 is no limit"),
    choice<&Settings::eviction, eviction_names>(
        "eviction",
        "which entry goes first: `least_used`, `least_recent` or `cheapest` (fewest nodes, weighed by use)"),
    count<&Settings::dynamic_after, 0, 1000>(
        "dynamic_after",
        "a number, size or length that has had this many values is an input from the next; 0 is never"),
    flag<&Settings::scalars_as_inputs>(
        "scalars_as_inputs", "every Python int and float argument is an input from the first compile"),
    SettingInfo{
        "device",
        "where functions run: `cpu`, `cuda[:N]` or `ascend[:N]`; with several, as in `cpu,cuda`, each is "
        "sampled and the fastest serves",
        parse_device, [](const Settings& settings) { return settings.devices.names(); }},
    choice<&Settings::backend_policy, backend_policy_names>(
        "backend_policy",
        "for ops on tensors: `native` (our kernels first), `vendor` (the device's library first) or `numpy` "
        "(NumPy only)"),
    choice<&Settings::precision, precision_names>(
        "precision", "`float32` or `float16` casts the float inputs of ops; `keep` leaves them"),
    choice<&Settings::math, math_names>(
        "math",
        "`exact` gives NumPy's bits on the CPU; `fast` reorders float sums and keeps math functions within "
        "4 ULP"),
    SettingInfo{"limit_bytes", "most code and buffers that all entries hold, such as `512MB`; 0 is no limit",
                [](Settings& settings, std::string_view text) { settings.limit_bytes = parse_bytes(text); },
                [](const Settings& settings) { return std::to_string(settings.limit_bytes); }, false},
    count<&Settings::threads, 0, 1024>("threads",
                                       "threads for one kernel; 0 is every core the process may use", false),
};

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

DeviceList DeviceList::named(std::string_view names) {
  DeviceList list;
  list.size_ = 0;
  for (size_t start = 0; start <= names.size();) {
    const size_t end = std::min(names.find(',', start), names.size());
    const Device device = Device::named(folded(names.substr(start, end - start)));
    start = end + 1;
    if (std::ranges::count(list.all(), device) > 0) continue;
    if (list.size_ == most_devices) throw UserError(fmt::format("at most {} devices", most_devices));
    list.devices_[list.size_++] = device;
  }
  // A function must begin there: on any other device it takes its callees along, and they get no turn.
  std::ranges::stable_partition(std::span(list.devices_).first(list.size_), &Device::is_cpu);
  return list;
}

std::string DeviceList::names() const {
  std::string text;
  for (const Device device : all()) text += (text.empty() ? "" : ",") + device.name();
  return text;
}

int64_t parse_bytes(std::string_view text) {
  std::string digits = folded(text);
  if (digits.ends_with('b')) digits.pop_back();
  const bool is_binary = digits.ends_with('i');
  if (is_binary) digits.pop_back();
  const size_t power = digits.empty() ? 0 : std::string_view("kmgt").find(digits.back()) + 1;
  if (power > 0) digits.pop_back();
  const double bytes = finite_number(folded(digits)).value_or(-1) * std::pow(is_binary ? 1024 : 1000, power);
  if (bytes < 0 || bytes > 0x1p60 || (power == 0 && (is_binary || bytes != std::floor(bytes)))) {
    throw UserError("a number of bytes, such as 65536, 512MB or 1GiB");
  }
  return std::llround(bytes);
}

std::string format_bytes(int64_t bytes) {
  auto value = static_cast<double>(bytes);
  if (value < 1000) return fmt::format("{} B", bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    value /= 1024;
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
  }
  return fmt::format("{:.0f} GiB", value);
}

std::string_view nearest_choice(std::string_view word, std::span<const std::string_view> choices) {
  constexpr size_t longest_compared = 64;
  if (word.size() > longest_compared) return "";
  const auto distance = [&](std::string_view choice) { return edit_distance(word, choice); };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  return distance(nearest) <= std::min<size_t>(3, nearest.size() / 2) ? nearest : "";
}

std::span<const SettingInfo> setting_table() { return table; }

const SettingInfo& setting_named(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &SettingInfo::name);
  if (found != table.end()) return *found;
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &SettingInfo::name);
  if (const std::string_view nearest = nearest_choice(name, names); !nearest.empty()) {
    throw UserError(fmt::format("there is no setting '{}'; did you mean '{}'?", name, nearest));
  }
  throw UserError(fmt::format("there is no setting '{}'; the settings are {}", name, fmt::join(names, ", ")));
}

Assignment Assignment::checked(std::string_view name, std::string_view value, std::string_view function,
                               std::string_view device) {
  const SettingInfo& setting = setting_named(folded(name));
  if (!function.empty() && !setting.has_function_scope) {
    throw UserError(
        fmt::format("{} holds for the whole process; set it without naming a function", setting.name));
  }
  if (!device.empty() && setting.name == "device") {
    throw UserError("device cannot depend on the device; set it without naming one");
  }
  if (device.find(',') != std::string_view::npos) {
    throw UserError(fmt::format("a value holds on one device, not on '{}'; set it once for each", device));
  }
  const auto read = [](const SettingInfo& what, std::string_view text) {
    Settings settings;
    try {
      what.parse(settings, folded(text));
    } catch (const UserError& valid) {
      std::string message = fmt::format("{} must be {}, not '{}'", what.name, valid.what(), text);
      if (const auto* miss = dynamic_cast<const NearMiss*>(&valid);
          miss != nullptr && !miss->nearest.empty()) {
        message += "; the nearest is " + miss->nearest;
      }
      throw UserError(message);
    }
    return what.format(settings);
  };
  return {std::string(setting.name), read(setting, value), std::string(function),
          device.empty() ? "" : read(setting_named("device"), device)};
}

Assignment Assignment::parse(std::string_view key_equals_value, std::string_view function,
                             std::string_view device) {
  const size_t equals = key_equals_value.find('=');
  if (equals == std::string_view::npos) {
    throw UserError(fmt::format("'{}' is not of the form KEY=VALUE, as in adj_coef=0.2", key_equals_value));
  }
  std::string_view key = key_equals_value.substr(0, equals);
  if (const size_t at = key.rfind('@'); at != std::string_view::npos) {
    device = key.substr(at + 1);
    key = key.substr(0, at);
  }
  if (const size_t colon = key.rfind(':'); colon != std::string_view::npos) {
    function = key.substr(0, colon);
    key = key.substr(colon + 1);
  }
  return checked(key, key_equals_value.substr(equals + 1), function, device);
}

std::string Assignment::text() const {
  return fmt::format("{}{}{}{}{}={}", function, function.empty() ? "" : ":", name, device.empty() ? "" : "@",
                     device, value);
}

}  // namespace jitscope
