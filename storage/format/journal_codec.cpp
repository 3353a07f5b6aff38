#include "storage/format/journal_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tuple>
#include <type_traits>
#include <utility>

#include "engine/records/call.h"
#include "storage/format/stored_setting.h"
#include "storage/format/varint.h"

namespace jitscope::storage {
namespace {

using namespace varint;

constexpr std::array<std::string_view, std::variant_size_v<Input>> kinds{
    "started",  "configured", "introduced", "advised",   "captured", "ordered",
    "compiled", "grew",       "idled",      "commanded", "retired",  "abandoned"};

// These lists are the format. A record is stored with its length, so a field may be added at the end of one.
// clang-format off
auto fields(Device& x) { return std::tie(x.kind, x.number); }
auto fields(Fact& x) { return std::tie(x.subject, x.value, x.within, x.is_tested, x.is_computed); }
auto fields(Symbol& x) {
  return std::tie(x.name, x.kind, x.value, x.subject, x.within, x.array, x.same_as, x.is_argument, x.is_marked,
                  x.has_regular_strides, x.is_wanted, x.is_pinned, x.is_free);
}
auto fields(Pattern::Alias& x) { return std::tie(x.subject, x.symbol); }
auto fields(Pattern& x) {
  return std::tie(x.kind, x.facts, x.symbols, x.inlined, x.nodes, x.held_bytes, x.eager_guess_ns, x.has_loop,
                  x.is_refusal, x.aliases, x.device, x.may_repeat);
}
auto fields(CallSchema& x) { return std::tie(x.pattern, x.also, x.columns); }
auto fields(Assignment& x) { return std::tie(x.name, x.value, x.function, x.device); }
auto fields(SettingChange& x) { return std::tie(x.assignment, x.origin); }
auto fields(FunctionInfo& x) { return std::tie(x.name, x.module, x.file, x.line, x.code, x.instructions, x.loop_end); }
auto fields(KeptVerdict& x) {
  return std::tie(x.kind, x.device, x.size_class, x.side, x.median_ns.graph, x.median_ns.eager, x.adj_coef);
}
auto fields(Advice& x) { return std::tie(x.settings, x.widen, x.verdicts, x.notice); }
auto fields(Decided& x) {
  return std::tie(x.entry, x.side, x.graph_ns, x.eager_ns, x.adj_coef, x.eager_contains_compiled, x.device,
                  x.size_class, x.basis);
}
auto fields(Widening& x) { return std::tie(x.values, x.inputs); }
auto fields(std::pair<std::string, std::set<int64_t>>& x) { return std::tie(x.first, x.second); }
auto fields(input::Started& x) { return std::tie(x.is_recording, x.has_spare_core); }
auto fields(input::Configured& x) { return std::tie(x.changes); }
auto fields(input::Introduced::Entry& x) {
  return std::tie(x.id, x.pattern, x.nodes, x.bytes, x.hits, x.uses, x.code, x.is_refused, x.is_pinned,
                  x.is_covered, x.verdicts);
}
auto fields(input::Introduced& x) {
  return std::tie(x.info, x.own_settings, x.entries, x.widening, x.advice, x.waits_for_heat);
}
auto fields(input::Advised& x) { return std::tie(x.advice); }
auto fields(input::Captured& x) { return std::tie(x.entry, x.pattern, x.duration_ns, x.allowed_at); }
auto fields(input::Ordered& x) { return std::tie(x.entry, x.is_hit, x.size_class, x.waits); }
auto fields(input::Compiled& x) {
  return std::tie(x.entry, x.succeeded, x.bytes, x.duration_ns, x.waited_ns, x.setup_ns, x.contention);
}
auto fields(input::Grew& x) {
  return std::tie(x.entry, x.nodes, x.bytes, x.duration_ns, x.waited_ns, x.setup_ns, x.symbols, x.contention);
}
auto fields(input::Idled& x) { return std::tie(x.entry); }
auto fields(input::Commanded& x) { return std::tie(x.command.action, x.command.entry); }
auto fields(input::Retired& /*unused*/) { return std::tie(); }
auto fields(input::Abandoned& x) { return std::tie(x.duration_ns); }
// clang-format on

constexpr auto last_of(Device::Kind /*unused*/) { return Device::Kind::ascend; }
constexpr auto last_of(Side /*unused*/) { return Side::graph; }
constexpr auto last_of(Symbol::Kind /*unused*/) { return Symbol::Kind::real; }
constexpr auto last_of(Origin /*unused*/) { return Origin::live; }
constexpr auto last_of(Contention /*unused*/) { return Contention::shared_core; }
constexpr auto last_of(CodeState /*unused*/) { return CodeState::failed; }
constexpr auto last_of(Decided::Basis /*unused*/) { return Decided::Basis::profile; }
constexpr auto last_of(EntryCommand::Action /*unused*/) { return EntryCommand::Action::evict; }

/// Each far above what a run records, and far from overflowing in the policy's sums and products.
constexpr int64_t largest_amount = int64_t{1} << 56;
constexpr int64_t most_nodes = int64_t{1} << 32;
constexpr int64_t largest_guess_ns = int64_t{1} << 60;
/// An item may take one byte in the file, and takes hundreds in memory.
constexpr size_t most_items = 1'000'000;

/// Goes by the names of fields, which mean the same in every record.
template <class Record>
bool has_possible_numbers(const Record& x) {
  bool are_possible = true;
  const auto check = [&](int64_t most, auto... numbers) {
    are_possible &= ((numbers >= 0 && numbers <= most) && ...);
  };
  // An entry shrinks when it lets go of the code after a callback.
  if constexpr (std::is_same_v<Record, input::Grew>) {
    are_possible = x.nodes >= -most_nodes && x.nodes <= most_nodes && x.bytes >= -largest_amount &&
                   x.bytes <= largest_amount;
  } else {
    if constexpr (requires { x.nodes; }) check(most_nodes, x.nodes);
    if constexpr (requires { x.bytes; }) check(largest_amount, x.bytes);
  }
  if constexpr (requires { x.duration_ns; }) check(largest_amount, x.duration_ns);
  if constexpr (requires { x.waited_ns; }) check(largest_amount, x.waited_ns, x.setup_ns);
  if constexpr (requires { x.hits; }) check(largest_amount, x.hits, x.uses);
  if constexpr (requires { x.allowed_at; }) check(largest_amount, x.allowed_at);
  if constexpr (requires { x.held_bytes; }) check(largest_amount, x.held_bytes);
  if constexpr (requires { x.eager_guess_ns; }) check(largest_guess_ns, x.eager_guess_ns);
  if constexpr (requires { x.graph_ns; }) check(largest_guess_ns, x.graph_ns, x.eager_ns);
  if constexpr (requires { x.median_ns; }) check(largest_guess_ns, x.median_ns.graph, x.median_ns.eager);
  if constexpr (requires { x.size_class; }) check(size_classes - 1, int64_t{x.size_class});
  if constexpr (requires { x.adj_coef; }) are_possible &= std::isfinite(x.adj_coef);
  return are_possible;
}

/// What a container holds, with a key that can be assigned.
template <class Container>
struct ItemOf : std::type_identity<typename Container::value_type> {};
template <class Key, class Value>
struct ItemOf<std::map<Key, Value>> : std::type_identity<std::pair<Key, Value>> {};

template <class T>
void write(std::string& bytes, T& value, const PatternSaver& save) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    put_near(bytes, static_cast<int64_t>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    put(bytes, std::bit_cast<uint64_t>(value));
  } else if constexpr (std::is_same_v<T, PatternPtr>) {
    put(bytes, value ? save(*value) : 0);
  } else if constexpr (std::is_same_v<T, std::string>) {
    put(bytes, value.size());
    bytes += value;
  } else if constexpr (std::ranges::range<T>) {
    put(bytes, value.size());
    for (typename ItemOf<T>::type item : value) write(bytes, item, save);
  } else {
    std::string record;
    std::apply([&](auto&... field) { (write(record, field, save), ...); }, fields(value));
    write(bytes, record, save);
  }
}

std::string_view take_record(std::string_view& bytes) {
  const uint64_t size = take(bytes);
  if (size > bytes.size()) report_damage("a record of its journal is cut short");
  const std::string_view record = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return record;
}

template <class T>
void read(std::string_view& bytes, T& value, const PatternLoader& load) {
  if constexpr (std::is_enum_v<T>) {
    const int64_t number = take_near(bytes);
    if (number < 0 || number > static_cast<int64_t>(last_of(value))) {
      report_damage("its journal holds an unknown choice");
    }
    value = static_cast<T>(number);
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(take_near(bytes));
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(take(bytes));
  } else if constexpr (std::is_same_v<T, PatternPtr>) {
    if (const auto key = static_cast<int64_t>(take(bytes))) value = load(key);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = take_record(bytes);
  } else if constexpr (std::ranges::range<T>) {
    uint64_t count = take(bytes);
    if (count > most_items) report_damage("its journal holds an impossibly long list");
    for (; count > 0; --count) {
      typename ItemOf<T>::type item{};
      read(bytes, item, load);
      value.insert(value.end(), std::move(item));
    }
  } else {
    std::string_view record = take_record(bytes);
    std::apply([&](auto&... field) { ((record.empty() ? void() : read(record, field, load)), ...); },
               fields(value));
    if constexpr (requires { value.pattern; }) {
      if (!value.pattern) report_damage("an entry has no pattern");
    }
    if (!has_possible_numbers(value)) report_damage("its journal holds an impossible number");
    if constexpr (std::is_same_v<T, Assignment>) value = stored_setting(value);
    if constexpr (std::is_same_v<T, SettingChange>) {
      if (value.assignment.name.empty()) report_damage("its journal holds a change of no setting");
    }
  }
}

template <class T>
std::string encode(T value, const PatternSaver& save) {
  std::string bytes;
  write(bytes, value, save);
  return bytes;
}

template <class T>
T decode(std::string_view bytes, const PatternLoader& load) {
  T value;
  read(bytes, value, load);
  return value;
}

template <size_t position = 0>
Input decode_alternative(std::string_view kind, std::string_view bytes, const PatternLoader& load) {
  if constexpr (position == kinds.size()) {
    report_damage("its journal holds an unknown kind of input");
  } else {
    if (kind != kinds[position]) return decode_alternative<position + 1>(kind, bytes, load);
    return decode<std::variant_alternative_t<position, Input>>(bytes, load);
  }
}

}  // namespace

std::string encode_pattern(const Pattern& pattern) { return encode(pattern, {}); }

Pattern decode_pattern(std::string_view bytes) {
  auto pattern = decode<Pattern>(bytes, {});
  const auto is_astray = [&](const Symbol& symbol) {
    return std::max({symbol.within, symbol.array, symbol.same_as}) >= std::ssize(pattern.symbols);
  };
  const auto leads_nowhere = [&](const Pattern::Alias& alias) {
    return alias.symbol >= pattern.symbols.size();
  };
  if (std::ranges::any_of(pattern.symbols, is_astray) ||
      std::ranges::any_of(pattern.aliases, leads_nowhere)) {
    report_damage("a pattern refers to a size that it lacks");
  }
  return pattern;
}

std::string_view kind_of(const Input& input) { return kinds[input.index()]; }

std::string encode_input(const Input& input, const PatternSaver& save) {
  return std::visit([&](const auto& each) { return encode(each, save); }, input);
}

Input decode_input(std::string_view kind, std::string_view bytes, const PatternLoader& load) {
  return decode_alternative(kind, bytes, load);
}

std::string encode_schema(const CallSchema& schema, const PatternSaver& save) { return encode(schema, save); }

CallSchema decode_schema(std::string_view bytes, const PatternLoader& load) {
  auto schema = decode<CallSchema>(bytes, load);
  const auto is_astray = [&](uint32_t column) { return column >= schema.pattern->symbols.size(); };
  if (std::ranges::any_of(schema.columns, is_astray)) report_damage("a form refers to a size that it lacks");
  return schema;
}

}  // namespace jitscope::storage
