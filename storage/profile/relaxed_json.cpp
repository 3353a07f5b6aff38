#include "storage/profile/relaxed_json.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

namespace jitscope::storage {
namespace {

using namespace std::string_view_literals;
constexpr size_t deepest_nesting = 32;
/// A value may take two bytes in the file, and takes a hundred in memory.
constexpr size_t most_values = 2'000'000;

int line_at(std::string_view text, size_t position) {
  return static_cast<int>(std::ranges::count(text.substr(0, position), '\n')) + 1;
}

/// What Python prints, and what a word processor makes of quotes.
void refuse_lookalikes(std::string_view text, size_t at) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> lookalikes{
      {{"True", "JSON spells it true, not True"},
       {"False", "JSON spells it false, not False"},
       {"None", "JSON spells it null, not None"},
       {"'", "JSON has no single quotes; write \" in place of '"},
       {"‘", "JSON has no curly quotes; write \" in place of ‘ and ’"},
       {"“", "JSON has no curly quotes; write \" in place of “ and ”"},
       {"”", "JSON has no curly quotes; write \" in place of “ and ”"}}};
  for (const auto& [lookalike, mend] : lookalikes) {
    if (text.substr(at).starts_with(lookalike)) throw LineError(line_at(text, at), std::string(mend));
  }
}

/// Overwrites comments and trailing commas with spaces, so that lines keep their numbers.
void blank_out_extras(std::string& text) {
  const auto blank = [&](size_t from, size_t to) {
    for (; from < std::min(to, text.size()); ++from) text[from] = text[from] == '\n' ? '\n' : ' ';
  };
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  size_t last_token = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("//") || rest[0] == '#') blank(at, text.find('\n', at));
    if (rest.starts_with("/*")) {
      const size_t end = text.find("*/", at + 2);
      if (end == std::string::npos) throw LineError(line_at(text, at), "this comment lacks its */");
      blank(at, end + 2);
    }
    // The mark, a no-break space, and the end-of-file byte of old editors.
    for (const std::string_view invisible : {"\xEF\xBB\xBF"sv, "\xC2\xA0"sv, "\x1A"sv}) {
      if (rest.starts_with(invisible)) blank(at, at + invisible.size());
    }
    if ((rest[0] == '}' || rest[0] == ']') && text[last_token] == ',') text[last_token] = ' ';
    if (" \t\r\n"sv.find(rest[0]) == std::string::npos) last_token = at;
    refuse_lookalikes(text, at);
    if (rest[0] != '"') continue;
    for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  }
}

class TreeBuilder : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit TreeBuilder(std::string text) : text_(std::move(text)), stream_(text_) {}

  JsonNode build() {
    nlohmann::json::sax_parse(stream_, this);
    return std::move(root_);
  }

  bool null() override { return add(JsonNode::Kind::null, "null"); }
  bool boolean(bool value) override { return add(JsonNode::Kind::scalar, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add(JsonNode::Kind::scalar, std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add(JsonNode::Kind::scalar, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& in_the_locale) override {
    // The parser has put the locale's decimal mark into it, and misreads one of several bytes.
    std::string written = in_the_locale;
    if (const size_t mark = written.find_first_not_of("0123456789+-eE"); mark != std::string::npos) {
      written[mark] = '.';
    }
    return add(JsonNode::Kind::scalar, std::move(written));
  }
  bool string(std::string& value) override { return add(JsonNode::Kind::scalar, value); }
  bool binary(nlohmann::json::binary_t& /*unused*/) override { return false; }
  bool start_object(size_t /*unused*/) override { return add(JsonNode::Kind::object, ""); }
  bool start_array(size_t /*unused*/) override { return add(JsonNode::Kind::list, ""); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    key_ = name;
    key_line_ = line();
    return true;
  }
  bool parse_error(size_t /*unused*/, const std::string& /*unused*/,
                   const nlohmann::json::exception& error) override {
    std::string_view detail = error.what();
    detail = detail.substr(0, detail.find("; last read"));
    if (detail.find("UTF-8") != std::string::npos) {
      throw LineError(line(), "this is not valid UTF-8; save the file as UTF-8");
    }
    const size_t dash = detail.find(" - ");
    detail.remove_prefix(dash == std::string::npos ? detail.find("] ") + 2 : dash + 3);
    throw LineError(line(), "this is not JSON: " + std::string(detail));
  }

 private:
  /// Of the last byte that the parser took, which may be one past a number.
  int line() {
    const auto taken = static_cast<size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < taken; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool add(JsonNode::Kind kind, std::string text) {
    if (open_.size() == deepest_nesting) {
      throw LineError(line(), "this is nested over " + std::to_string(deepest_nesting) + " deep");
    }
    if (++values_ > most_values) {
      throw LineError(line(), "the file holds over " + std::to_string(most_values) + " values");
    }
    const bool has_key = !open_.empty() && open_.back()->kind == JsonNode::Kind::object;
    JsonNode& node = open_.empty() ? root_ : open_.back()->children.emplace_back();
    node = {kind, has_key ? key_ : "", std::move(text), {}, has_key ? key_line_ : line()};
    if (kind == JsonNode::Kind::object || kind == JsonNode::Kind::list) open_.push_back(&node);
    return true;
  }

  std::string text_;
  std::istringstream stream_;
  size_t counted_ = 0;
  size_t values_ = 0;
  int line_ = 1;
  JsonNode root_;
  std::vector<JsonNode*> open_;
  std::string key_;
  int key_line_ = 1;
};

}  // namespace

JsonNode parse_relaxed_json(std::string text) {
  // The parser would take a zero byte for the end.
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    throw LineError(line_at(text, zero), "this is not text");
  }
  blank_out_extras(text);
  return TreeBuilder(std::move(text)).build();
}

}  // namespace jitscope::storage
