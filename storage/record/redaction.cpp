#include "storage/record/redaction.h"

#include <fmt/format.h>
#include <sodium/crypto_shorthash_siphash24.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace jitscope::storage {
namespace {

constexpr size_t most_reaches = 1 << 16;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_a_name(char letter) {
  const char lower = static_cast<char>(letter | 0x20);
  return is_digit(letter) || (lower >= 'a' && lower <= 'z') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

/// These give the length of what `text` starts with.
size_t name_in(std::string_view text) { return std::ranges::find_if_not(text, is_in_a_name) - text.begin(); }

size_t string_in(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

size_t number_in(std::string_view text) {
  size_t end = 1;
  const auto goes_on = [&] {
    const bool has_digit_next = end + 1 < text.size() && is_digit(text[end + 1]);
    const bool is_sign = (text[end] == '-' || text[end] == '+') && text[end - 1] == 'e';
    return is_digit(text[end]) || text[end] == 'e' || text[end] == 'j' ||
           (has_digit_next && (text[end] == '.' || is_sign));
  };
  while (end < text.size() && goes_on()) ++end;
  return end;
}

bool is_a_dtype(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find_first_of("0123456789"));
  const std::string_view bits = name.substr(kind.size());
  constexpr std::array widths{"8", "16", "32", "64", "128"};
  constexpr std::array sized{"int", "uint", "float", "complex"};
  constexpr std::array unsized{"bool", "longlong", "ulonglong", "longdouble", "clongdouble"};
  return std::ranges::count(unsized, name) > 0 ||
         (std::ranges::count(sized, kind) > 0 && std::ranges::count(widths, bits) > 0);
}

/// The brackets of `float32[4, any]`, or of `x.shape[0]` or `layers[12]`. Others may hold a dictionary's key.
size_t harmless_brackets_in(std::string_view text, std::string_view name) {
  const size_t end = text.find_first_not_of("0123456789, any:", 1);
  if (!text.starts_with('[') || end == std::string_view::npos || text[end] != ']') return 0;
  return end <= 3 || is_a_dtype(name) ? end + 1 : 0;
}

bool is_of_a_size(std::string_view subject) {
  return subject.starts_with("len(") || subject.ends_with(".ndim") || subject.ends_with(".strides") ||
         (subject.ends_with(']') && subject.substr(0, subject.rfind('[')).ends_with(".shape"));
}

}  // namespace

/// It has no catch-all, so that a new kind of event does not compile until someone has looked at what it
/// holds.
struct Redaction::Visitor {
  Redaction& redaction;

  template <class... Texts>
  void mask(Texts&... texts) const {
    ((texts = redaction.masked(texts)), ...);
  }

  void mask_arguments(Reason& reason) const {
    reason.redact([&](std::string_view text) { return redaction.masked(text); });
  }

  void operator()(Symbol& symbol) const {
    mask(symbol.name);
    symbol.subject = redaction.keyed(symbol.subject);
    if (symbol.is_number()) symbol.value = redaction.scrambled(symbol.value);
  }

  void operator()(PatternPtr& shared) const {
    if (!shared) return;
    Pattern pattern = *shared;
    mask(pattern.kind);
    for (Fact& fact : pattern.facts) {
      fact.subject = redaction.keyed(fact.subject);
      fact.value = redaction.keyed(fact.value);
    }
    std::ranges::stable_sort(pattern.facts, {}, &Fact::subject);
    std::ranges::for_each(pattern.symbols, *this);
    for (Pattern::Alias& alias : pattern.aliases) alias.subject = redaction.keyed(alias.subject);
    shared = std::make_shared<const Pattern>(std::move(pattern));
  }

  void note_reach(EntryId entry, PatternPtr& pattern) const {
    (*this)(pattern);
    std::map<EntryId, uint64_t>& reaches = redaction.reaches_;
    // A refusal has no event that would take its reach away.
    if (reaches.size() == most_reaches) reaches.erase(reaches.begin());
    if (pattern) reaches[entry] = pattern->reach();
  }

  void operator()(Advice& advice) const {
    for (KeptVerdict& verdict : advice.verdicts) mask(verdict.kind);
    for (std::string& name : advice.widen) mask(name);
  }

  void operator()(input::Introduced& introduced) const {
    for (input::Introduced::Entry& entry : introduced.entries) note_reach(entry.id, entry.pattern);
    Widening widening;
    for (const std::string& name : introduced.widening.inputs) widening.inputs.insert(redaction.masked(name));
    for (const auto& [name, values] : introduced.widening.values) {
      std::set<int64_t>& own = widening.values[redaction.masked(name)];
      for (const int64_t value : values) own.insert(is_of_a_size(name) ? value : redaction.scrambled(value));
    }
    introduced.widening = std::move(widening);
    (*this)(introduced.advice);
  }

  void operator()(input::Advised& advised) const { (*this)(advised.advice); }
  void operator()(input::Captured& captured) const { note_reach(captured.entry, captured.pattern); }
  void operator()(input::Grew& grew) const { std::ranges::for_each(grew.symbols, *this); }
  void operator()(Journaled& journaled) const { std::visit(*this, journaled.input); }

  void operator()(CallSchema& schema) const {
    for (size_t column = 0; column < schema.columns.size(); ++column) {
      redaction.number_columns_[schema.id].set(column,
                                               schema.pattern->symbols[schema.columns[column]].is_number());
    }
    (*this)(schema.pattern);
    (*this)(schema.also);
  }

  void operator()(EntryAdded& added) const {
    mask(added.signature);
    added.graph.clear();
    for (GuardNote& guard : added.guards) {
      if (!is_of_a_size(guard.subject)) mask(guard.fact);
      mask(guard.subject);
    }
    const auto known = redaction.reaches_.extract(added.entry);
    added.reach = known ? known.mapped() : redaction.keyed(added.reach);
  }

  void operator()(Missed& missed) const {
    for (Missed::Difference& each : missed.differences) {
      if (!is_of_a_size(each.subject)) mask(each.before, each.now);
      mask(each.subject);
    }
  }

  void operator()(EntryCompiled& compiled) const { mask_arguments(compiled.error); }
  void operator()(EntryGrew& grew) const { grew.graph = grew.graph.empty() ? "" : "\n"; }
  void operator()(GraphOutlined& outlined) const { outlined.outline = {}; }
  /// A guess at a kernel's constants could be tested against its digest.
  void operator()(TaskTuned& tuned) const { tuned = {}; }
  void operator()(BytecodeListed& listed) const { listed = {}; }
  void operator()(Fallback& why) const { mask_arguments(why.reason); }
  void operator()(SideExitTaken& taken) const { (*this)(taken.exit.place); }
  void operator()(OpsRan& ran) const {
    for (OpsRan::Row& row : ran.rows) mask_arguments(row.fallback);
  }
  void operator()(FunctionStatus& status) const {
    for (Reason& reason : status.reasons) mask_arguments(reason);
  }

  template <class Harmless>
    requires(
        std::disjunction_v<std::is_same<Harmless, FunctionInfo>, std::is_same<Harmless, Sampled>,
                           std::is_same<Harmless, CallsInlined>, std::is_same<Harmless, Decided>,
                           std::is_same<Harmless, Evicted>, std::is_same<Harmless, SettingChange>,
                           std::is_same<Harmless, GuardsFailed>, std::is_same<Harmless, GuardsTimed>,
                           std::is_same<Harmless, TasksTimed>, std::is_same<Harmless, PrecisionSampled>,
                           std::is_same<Harmless, DeviceWorked>, std::is_same<Harmless, input::Started>,
                           std::is_same<Harmless, input::Configured>, std::is_same<Harmless, input::Ordered>,
                           std::is_same<Harmless, input::Compiled>, std::is_same<Harmless, input::Idled>,
                           std::is_same<Harmless, input::Abandoned>, std::is_same<Harmless, input::Commanded>,
                           std::is_same<Harmless, input::Retired>>)
  void operator()(Harmless& /*event*/) const {}
};

Redaction::Redaction(std::string_view key) {
  // Hashed under a key of zeros, to bring it to the length that SipHash takes.
  const std::array<uint64_t, 2> halves{keyed("0" + std::string(key)), keyed("1" + std::string(key))};
  key_ = std::bit_cast<decltype(key_)>(halves);
}

uint64_t Redaction::keyed(std::string_view bytes) const {
  static_assert(sizeof(key_) == crypto_shorthash_siphash24_KEYBYTES);
  std::array<unsigned char, crypto_shorthash_siphash24_BYTES> hash{};
  crypto_shorthash_siphash24(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                             key_.data());
  return std::bit_cast<uint64_t>(hash);
}

uint64_t Redaction::keyed(uint64_t number) const {
  return keyed({reinterpret_cast<const char*>(&number), sizeof number});
}

std::string Redaction::token_for(std::string_view literal) const {
  return fmt::format("#{:06x}", keyed(literal) >> 40);
}

int64_t Redaction::scrambled(int64_t number) const {
  auto bits = static_cast<uint64_t>(number);
  const auto width = static_cast<unsigned>(std::bit_width(bits));
  if (width < 2) return number;
  // A Feistel network over the bits below the top one. Each round changes one half by a hash of the other, so
  // no two numbers can meet.
  constexpr uint64_t rounds = 4;
  const uint64_t lower = (uint64_t{1} << (width / 2)) - 1;
  const uint64_t upper = ((uint64_t{1} << (width - 1)) - 1) & ~lower;
  for (uint64_t round = 0; round < rounds; ++round) {
    const uint64_t changed = round % 2 == 0 ? lower : upper;
    const std::array<uint64_t, 2> rest{round, bits & ~changed};
    bits ^= keyed({reinterpret_cast<const char*>(rest.data()), sizeof rest}) & changed;
  }
  return static_cast<int64_t>(bits);
}

std::string Redaction::masked(std::string_view text) const {
  std::string result;
  const auto take = [&](size_t length) { return std::exchange(text, text.substr(length)).substr(0, length); };
  while (!text.empty()) {
    const bool is_negative = text.size() > 1 && text[0] == '-' && is_digit(text[1]);
    if (is_digit(text[0]) || is_negative) {
      result += token_for(take(number_in(text)));
    } else if (text[0] == '\'' || text[0] == '"') {
      result += token_for(take(string_in(text)));
    } else if (is_in_a_name(text[0])) {
      const std::string_view name = take(name_in(text));
      result += name;
      result += take(harmless_brackets_in(text, name));
    } else {
      result += take(std::max<size_t>(1, result.ends_with(']') ? harmless_brackets_in(text, "") : 0));
    }
  }
  return result;
}

void Redaction::apply_to(EventBatch& batch) {
  for (Event& event : batch.events) std::visit(Visitor{*this}, event.what);
  for (StackFrame& frame : batch.sampled.stacks.frames) {
    if (frame.role == StackFrame::Role::kernel) frame.detail.clear();
  }
  // A program may build these from its data.
  batch.sampled.thread_names.clear();
  for (EventBatch::ThreadCalls& own : batch.threads) {
    for (const Call& call : own.calls) {
      const auto found = call.value_count == 0 ? number_columns_.end() : number_columns_.find(call.schema);
      // A schema that was dropped leaves no way to tell sizes from numbers.
      const auto numbers =
          found == number_columns_.end() ? std::bitset<CallSchema::most_columns>().set() : found->second;
      for (size_t column = 0; column < call.value_count; ++column) {
        int64_t& value = own.values[call.first_value + column];
        if (numbers[column]) value = scrambled(value);
      }
    }
  }
}

}  // namespace jitscope::storage
