#include "engine/python/capture/numpy/parameters.h"

#include <algorithm>

#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {

Parameters::Parameters(Tracer& tracer, std::string function, std::string_view signature,
                       const Arguments& arguments)
    : tracer_(tracer), function_(std::move(function)) {
  auto next = arguments.positional.begin();
  const auto end = arguments.positional.end();
  bool takes_positional = true;
  while (!signature.empty()) {
    const std::string_view word = signature.substr(0, signature.find(' '));
    signature.remove_prefix(std::min(signature.size(), word.size() + 1));
    if (word == "/") {
      for (Parameter& earlier : parameters_) earlier.takes_keyword = false;
    } else if (word == "*") {
      takes_positional = false;
    } else if (word.starts_with('*')) {
      parameters_.push_back({word.substr(1), tracer.tuple({next, end}), false});
      next = end;
    } else if (word.starts_with("...")) {
      Var collected = end - next > 1 ? tracer.tuple({next, end}) : nullptr;
      parameters_.push_back({word.substr(3), end - next == 1 ? *next : collected, false});
      next = end;
    } else {
      parameters_.push_back({word, takes_positional && next != end ? *next++ : nullptr});
    }
  }
  if (next != end) throw Unsupported(Why::too_many_arguments, function_);
  for (const auto& [name, value] : arguments.keywords) {
    const auto found = std::ranges::find(parameters_, name, &Parameter::name);
    if (found == parameters_.end() || !found->takes_keyword || found->value != nullptr) refuse(name);
    found->value = value;
  }
}

void Parameters::refuse(std::string_view argument) const {
  throw Unsupported(Why::argument, argument, function_);
}

Var Parameters::given(std::string_view name) {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) return nullptr;
  found->was_read = true;
  return found->value;
}

Var Parameters::optional(std::string_view name) {
  Var value = given(name);
  return value == nullptr || tracer_.is_none(value) ? nullptr : value;
}

Var Parameters::required(std::string_view name) {
  Var value = given(name);
  if (value == nullptr) throw Unsupported(Why::missing_argument, function_, name);
  return value;
}

bool Parameters::flag(std::string_view name, bool by_default) {
  Var value = given(name);
  if (value == nullptr) return by_default;
  const py::object known = tracer_.known_value(value);
  if (!known || !PyBool_Check(known.ptr())) refuse(name);
  return known.ptr() == Py_True;
}

int64_t Parameters::integer(std::string_view name, int64_t by_default) {
  Var value = given(name);
  if (value == nullptr) return by_default;
  return tracer_.integer_of(value, ("the " + std::string(name) + " of " + function_).c_str());
}

std::string Parameters::text(std::string_view name, std::string_view by_default) {
  Var value = given(name);
  if (value == nullptr) return std::string(by_default);
  const py::object known = tracer_.known_value(value);
  if (!known || !PyUnicode_CheckExact(known.ptr())) refuse(name);
  return to_utf8(known);
}

char Parameters::order(std::string_view allowed) {
  const std::string letter = text("order", allowed.substr(0, 1));
  if (letter.size() != 1 || allowed.find(letter) == std::string_view::npos) refuse("order");
  return letter[0];
}

std::optional<DType> Parameters::dtype() {
  Var value = optional("dtype");
  return value == nullptr ? std::nullopt : std::optional(to_dtype(tracer_, value));
}

void Parameters::refuse_unread() const {
  for (const Parameter& parameter : parameters_) {
    if (parameter.value == nullptr || parameter.was_read) continue;
    if (parameter.name != "out" || !tracer_.is_none(parameter.value)) refuse(parameter.name);
  }
}

}  // namespace jitscope::python
