#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <set>

#include "engine/core/ascii.h"
#include "storage/profile/profile_file.h"
#include "storage/profile/relaxed_json.h"

namespace jitscope::storage {
namespace {

using Kind = JsonNode::Kind;

constexpr size_t largest_file = size_t{64} << 20;

[[noreturn]] void refuse(const JsonNode& node, std::string_view valid) {
  throw LineError(node.line, fmt::format("{} must be {}", node.key.empty() ? "this" : node.key, valid));
}

/// A null stands for an empty object. Only the names of functions heed case.
const std::vector<JsonNode>& members_of(const JsonNode& node, bool heeds_case = false) {
  if (node.kind != Kind::object && node.kind != Kind::null) refuse(node, "an object, in { }");
  std::set<std::string> keys;
  for (const JsonNode& member : node.children) {
    if (!keys.insert(heeds_case ? member.key : folded(member.key)).second) {
      throw LineError(member.line, fmt::format("'{}' is given twice; remove one", member.key));
    }
  }
  return node.children;
}

/// One item need not be put into a list.
std::span<const JsonNode> items_of(const JsonNode& node) {
  return node.kind == Kind::list || node.kind == Kind::null ? std::span(node.children) : std::span(&node, 1);
}

const std::string& text_of(const JsonNode& node) {
  if (node.kind != Kind::scalar) refuse(node, "a single value");
  return node.text;
}

std::vector<std::string> texts_of(const JsonNode& node) {
  std::vector<std::string> texts;
  for (const JsonNode& item : items_of(node)) texts.push_back(text_of(item));
  return texts;
}

int64_t whole_number_of(const JsonNode& node, int64_t least, int64_t most) {
  const std::string text = folded(text_of(node));
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value != std::floor(value) ||
      value < static_cast<double>(least) || value > static_cast<double>(most)) {
    refuse(node, fmt::format("a whole number from {} to {}, not '{}'", least, most, node.text));
  }
  return static_cast<int64_t>(value);
}

std::string key_among(const JsonNode& member, std::initializer_list<std::string_view> choices) {
  std::string key = folded(member.key);
  if (std::ranges::count(choices, key) > 0) return key;
  const std::string_view nearest = nearest_choice(key, choices);
  std::string hint =
      nearest.empty() ? fmt::format("the keys here are {}", fmt::join(choices.begin(), choices.end(), ", "))
                      : fmt::format("did you mean '{}'?", nearest);
  if (std::ranges::count(setting_table(), key, &SettingInfo::name) > 0) hint = "put it inside \"settings\"";
  throw LineError(member.line, fmt::format("there is no key '{}'; {}", member.key, hint));
}

Assignment assignment_at(const JsonNode& node, std::string_view name, std::string_view value,
                         std::string_view function = "", std::string_view device = "") {
  try {
    return Assignment::checked(name, value, function, device);
  } catch (const UserError& error) {
    throw LineError(node.line, error.what());
  }
}

std::string device_at(const JsonNode& node, std::string_view name) {
  std::string device = assignment_at(node, "device", name).value;
  if (DeviceList::named(device).has_several()) {
    throw LineError(node.line, fmt::format("name one device here, not '{}'", name));
  }
  return device;
}

void read_settings(const JsonNode& node, std::string_view function, std::string_view device,
                   std::vector<Assignment>& settings) {
  for (const JsonNode& member : members_of(node)) {
    settings.push_back(assignment_at(member, member.key, text_of(member), function, device));
  }
}

void read_devices(const JsonNode& node, std::string_view function, std::vector<Assignment>& settings) {
  std::set<std::string> devices;
  for (const JsonNode& member : members_of(node)) {
    const std::string device = device_at(member, member.key);
    if (!devices.insert(device).second) {
      throw LineError(member.line, fmt::format("'{}' is given twice; remove one", device));
    }
    read_settings(member, function, device, settings);
  }
}

KeptVerdict read_verdict(const JsonNode& node) {
  constexpr int64_t longest_ns = int64_t{1} << 53;
  KeptVerdict verdict;
  std::set<std::string> missing{"signature", "size_class", "side"};
  for (const JsonNode& member : members_of(node)) {
    const std::string key =
        key_among(member, {"signature", "device", "size_class", "side", "graph_ns", "eager_ns", "adj_coef"});
    missing.erase(key);
    if (key == "signature") verdict.kind = text_of(member);
    if (key == "device") verdict.device = device_at(member, text_of(member));
    if (key == "size_class") verdict.size_class = static_cast<uint8_t>(whole_number_of(member, 0, 63));
    if (key == "graph_ns") verdict.median_ns.graph = whole_number_of(member, 0, longest_ns);
    if (key == "eager_ns") verdict.median_ns.eager = whole_number_of(member, 0, longest_ns);
    if (key == "adj_coef") {
      Settings settings;
      assignment_at(member, key, text_of(member)).apply_to(settings);
      verdict.adj_coef = settings.adj_coef;
    }
    if (key == "side") {
      const std::string side = folded(text_of(member));
      verdict.side = side_named(side);
      if (name_of(verdict.side) != side) refuse(member, fmt::format("graph or eager, not '{}'", member.text));
    }
  }
  if (!missing.empty()) {
    throw LineError(node.line, fmt::format("this verdict lacks {}", fmt::join(missing, ", ")));
  }
  return verdict;
}

Profile::Function read_function(const JsonNode& node) {
  if (node.key.empty()) throw LineError(node.line, "a function needs a name");
  Profile::Function function{.name = node.key};
  Advice& advice = function.advice;
  for (const JsonNode& member : members_of(node)) {
    const std::string key = key_among(member, {"code", "settings", "devices", "widen", "verdicts"});
    if (key == "code") function.code = texts_of(member);
    if (key == "settings") read_settings(member, function.name, "", advice.settings);
    if (key == "devices") read_devices(member, function.name, advice.settings);
    if (key == "widen") advice.widen = texts_of(member);
    if (key != "verdicts") continue;
    for (const JsonNode& item : items_of(member)) advice.verdicts.push_back(read_verdict(item));
  }
  return function;
}

KernelSchedule read_schedule(const JsonNode& node) {
  constexpr int64_t most_bits = 512;
  KernelSchedule schedule;
  for (const JsonNode& member : members_of(node)) {
    const std::string key = key_among(member, {"vector_bits", "unrolling", "chunk"});
    if (key == "vector_bits") schedule.vector_bits = static_cast<int>(whole_number_of(member, 0, most_bits));
    if (key == "unrolling") {
      schedule.unrolling = static_cast<int>(whole_number_of(member, 1, KernelSchedule::most_unrolling));
    }
    if (!schedule.is_valid()) {
      refuse(member,
             fmt::format("{}, not '{}'", key == "unrolling" ? "1, 2 or 4" : "256 or 512", member.text));
    }
    if (key != "chunk") continue;
    const std::optional<KernelSchedule::Chunk> chunk = KernelSchedule::chunk_named(folded(text_of(member)));
    if (!chunk) refuse(member, fmt::format("smaller, usual or larger, not '{}'", member.text));
    schedule.chunk = *chunk;
  }
  return schedule;
}

/// First, because a newer version may have keys that this one would call unknown.
void check_version(const JsonNode& root) {
  const auto found =
      std::ranges::find(root.children, "version", [](const JsonNode& node) { return folded(node.key); });
  if (root.kind != Kind::object || found == root.children.end()) {
    throw LineError(root.line,
                    "a jitscope profile is an object with \"version\": 1; make one with `jitscope tune`");
  }
  if (const int64_t version = whole_number_of(*found, 1, INT32_MAX); version > profile_format_version) {
    throw LineError(
        found->line,
        fmt::format(
            "this is profile format {}, and this jitscope reads up to format {}; use a newer jitscope",
            version, profile_format_version));
  }
}

}  // namespace

Profile parse_profile(std::string text) {
  const JsonNode root = parse_relaxed_json(std::move(text));
  check_version(root);
  Profile profile;
  for (const JsonNode& member : members_of(root)) {
    const std::string key =
        key_among(member, {"format", "version", "hardware", "settings", "devices", "functions", "schedules"});
    if (key == "format" && folded(text_of(member)) != "jitscope profile") {
      refuse(member, "\"jitscope profile\"");
    }
    if (key == "hardware") profile.hardware = text_of(member);
    if (key == "settings") read_settings(member, "", "", profile.settings);
    if (key == "devices") read_devices(member, "", profile.settings);
    if (key == "schedules") {
      for (const JsonNode& kernel : members_of(member)) {
        profile.schedules[folded(kernel.key)] = read_schedule(kernel);
      }
    }
    if (key != "functions") continue;
    for (const JsonNode& function : members_of(member, true)) {
      profile.functions.push_back(read_function(function));
    }
  }
  return profile;
}

Profile read_profile(const std::filesystem::path& path, TextDecoder decode) {
  const std::string name = path.string();
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::string block(size_t{1} << 16, '\0');
  while (file && bytes.size() <= largest_file) {
    file.read(block.data(), std::ssize(block));
    bytes.append(block, 0, file.gcount());
    if (bytes.starts_with("SQLite format 3")) {
      throw UserError(name + " is a session, not a profile; make a profile from it with `jitscope tune`");
    }
  }
  if (bytes.size() > largest_file) throw UserError(name + " is not a profile: it is over 64 MiB");
  if (!file.eof()) throw UserError(fmt::format("cannot open the profile {}: {}", name, std::strerror(errno)));
  if (bytes.empty()) throw UserError(name + " is not a profile: it is empty. Make one with `jitscope tune`.");
  std::optional<std::string> text = decode(bytes);
  if (!text) throw UserError("the profile " + name + " is not valid Unicode; save the file as UTF-8");
  try {
    return parse_profile(std::move(*text));
  } catch (const LineError& error) {
    throw UserError(fmt::format("in the profile {}, line {}: {}", name, error.line, error.what()));
  }
}

}  // namespace jitscope::storage
