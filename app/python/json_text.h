#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <string>

namespace jitscope {

/// A storage::TextDecoder that reads bytes as Python's `json` does. Those that are not UTF-8 stay, so that
/// the parser can name their line, or pass over them in a comment.
inline std::optional<std::string> decode_json_text(const std::string& bytes) {
  const pybind11::bytes raw(bytes);
  try {
    const pybind11::object encoding = pybind11::module_::import("json").attr("detect_encoding")(raw);
    return raw.attr("decode")(encoding, "surrogateescape")
        .attr("encode")("utf-8", "surrogateescape")
        .cast<std::string>();
  } catch (pybind11::error_already_set& error) {
    if (!error.matches(PyExc_UnicodeError)) throw;
    return std::nullopt;
  }
}

}  // namespace jitscope
