#include "engine/python/capture/language/error_states.h"

#include <algorithm>
#include <array>

#include "engine/python/capture/call_operands.h"

namespace jitscope::python {
namespace {

using Keyword = std::pair<std::string_view, FloatFlags>;

constexpr auto error_keywords = std::to_array<Keyword>({{"divide", FE_DIVBYZERO},
                                                        {"over", FE_OVERFLOW},
                                                        {"under", FE_UNDERFLOW},
                                                        {"invalid", FE_INVALID},
                                                        {"all", all_float_flags}});

bool begins_with_statement(const Frame& frame) {
  const Opcode next = (*frame.code)[frame.next].opcode;
  return next == Opcode::enter_context ||
         (next == Opcode::copy && (*frame.code)[frame.next + 1].opcode == Opcode::load_special);
}

}  // namespace

Var make_error_state(Tracer& tracer, Var callee, const Arguments& arguments) {
  const auto type = py::reinterpret_borrow<py::object>(tracer.object_of(callee));
  if (PyType_Check(type.ptr()) == 0 || !may_have_call_nodes(tracer) || !is_numpy_imported() ||
      !arguments.positional.empty() || tracer.hints.leaves_error_states_to_python ||
      PyDict_GetItemString(PyModule_GetDict(numpy().module.ptr()), "errstate") != type.ptr() ||
      tracer.path.frames.empty() || !begins_with_statement(tracer.path.frames.back())) {
    return nullptr;
  }
  var::ErrorState state{callee};
  for (const auto& [name, value] : arguments.keywords) {
    const auto* keyword = std::ranges::find(error_keywords, name, &Keyword::first);
    const auto* action = tracer.as<var::Constant>(value);
    if (keyword == error_keywords.end() || action == nullptr ||
        !is_same_value(action->value.ptr(), py::str("ignore").ptr())) {
      return nullptr;
    }
    state.ignored |= keyword->second;
  }
  tracer.observe({.kind = Guard::Kind::is_object, .subject = callee->slot.value(), .object = type});
  return tracer.make(state);
}

Var call_error_state_method(Tracer& tracer, Var state, const std::string& name) {
  tracer.undo.will_change(state);
  std::get<var::ErrorState>(state->state).is_entered = name == "__enter__";
  return tracer.constant(py::none());
}

void note_step_in_error_state(Tracer& tracer) {
  const auto is_error_state = [](Var each) { return std::holds_alternative<var::ErrorState>(each->state); };
  bool is_inside = false;
  for (const Frame& frame : tracer.path.frames) {
    for (Var item : frame.stack) is_inside = is_inside || Path().reaches(item, is_error_state);
  }
  if (!is_inside || !tracer.observe({.kind = Guard::Kind::has_company}, "the process")) return;
  tracer.hints.leaves_error_states_to_python = true;
  throw Retrace{};
}

py::dict keywords_of(const var::ErrorState& state) {
  py::dict keywords;
  for (const auto& [name, flags] : error_keywords) {
    if ((state.ignored & flags) == flags) keywords[py::str(name)] = "ignore";
  }
  return keywords;
}

}  // namespace jitscope::python
