#include "engine/python/capture/language/inlining.h"

#include <algorithm>
#include <stdexcept>

#include "engine/python/capture/language/iterators.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr size_t deepest_inlining = 64;
/// Past this, one graph that serves every level is cheaper than a copy for each.
constexpr size_t most_nodes_before_recursing = 400;

Frame new_frame(Tracer& tracer, std::shared_ptr<Code> code, Slot globals_owner) {
  Scope scope{globals_owner, code->object.attr("co_filename"), code->object.attr("co_qualname"),
              code->raw().co_firstlineno};
  if (!tracer.path.frames.empty()) {
    scope.caller = {tracer.path.frames.back().scope, tracer.path.frames.back().line()};
  }
  return {std::move(code), globals_owner, tracer.add_scope(std::move(scope))};
}

std::string label_on_the_stack(const LiveFrame& frame, size_t position) {
  const BytecodeInstruction& next = (*frame.code)[frame.instruction];
  if (next.opcode == Opcode::next_or_jump && position + loop_slots == frame.stack.size()) return "(iterator)";
  if (position + 1 == frame.stack.size()) {
    if (next.opcode == Opcode::store_local) return frame.code->name_of_local(next.argument);
    if (next.opcode == Opcode::store_global) return to_utf8(next.object);
  }
  return "(value " + std::to_string(position + 1) + ")";
}

}  // namespace

void push_frame(Tracer& tracer, const var::Entering& call,
                const std::function<bool(const Frame&)>& has_other_ways) {
  const var::Function& function = *tracer.as<var::Function>(call.function);
  const std::shared_ptr<Code> code = tracer.codes.of(function.code);
  std::vector<Frame>& frames = tracer.path.frames;
  // Not Unsupported, for a callback would leave its callers without the frames that people want to inspect.
  if (code->starts_debugger()) {
    throw ErrorWithReason(Why::starts_debugger, to_utf8(code->raw().co_qualname));
  }
  if (frames.size() == deepest_inlining) {
    throw Unsupported(Why::calls_too_deep, deepest_inlining);
  }
  const auto outermost = std::ranges::find(frames, code, &Frame::code);
  // Every graph that goes on after a callback would hold another copy of the whole function.
  if (tracer.is_resumed() && outermost != frames.end() &&
      outermost - frames.begin() < std::ssize(*tracer.slots().call().frames)) {
    throw Unsupported(Why::call, to_utf8(code->raw().co_qualname));
  }
  if (tracer.path.has_branched && outermost != frames.end()) {
    if (!has_other_ways || std::any_of(outermost, frames.end(), has_other_ways)) {
      throw Unsupported(Why::recursion_on_data);
    }
    if (tracer.hints.calls_recursions) throw Unsupported(Why::graph_too_large);
    if (tracer.builder.node_count() > most_nodes_before_recursing) {
      tracer.hints.calls_recursions = true;
      throw Retrace{};
    }
  }
  if (tracer.hints.not_inlined.contains(tracer.path.location())) {
    throw Unsupported(Why::call, to_utf8(code->raw().co_qualname));
  }
  Frame frame = new_frame(tracer, code, function.globals_owner);
  frame.locals = call.parameters;
  frame.locals.resize(code->bytecode.locals - code->bytecode.free_variables);
  for (size_t index = 0; index < code->bytecode.free_variables; ++index) {
    const Guard fetch{.kind = Guard::Kind::fetch_cell,
                      .subject = function.globals_owner,
                      .with = {.position = static_cast<Py_ssize_t>(index)}};
    frame.locals.push_back(
        function.closure != nullptr
            ? tracer.as<var::Sequence>(function.closure)->items[index]
            : tracer.fetch(fetch, "the cell of " + code->name_of_local(frame.locals.size())));
  }
  frames.push_back(std::move(frame));
}

std::vector<PyObject*> objects_in(const LiveFrames& frames) {
  size_t most = 0;
  for (const LiveFrame& frame : frames) most += 1 + frame.locals.size() + frame.stack.size();
  std::vector<PyObject*> objects;
  objects.reserve(most);
  for (const LiveFrame& frame : frames) {
    objects.push_back(frame.function.ptr());
    for (const std::vector<py::object>* part : {&frame.locals, &frame.stack}) {
      for (const py::object& object : *part) {
        if (object) objects.push_back(object.ptr());
      }
    }
  }
  return objects;
}

void restore_frames(Tracer& tracer, const LiveFrames& frames) {
  Slot next = 1;
  const auto take = [&](const py::object& object, const std::string& label) -> Var {
    if (!object) return nullptr;
    Var variable = tracer.passed(next++);
    tracer.name_if_unnamed(variable, label);
    const bool is_first_mention = std::ranges::none_of(
        tracer.path.mortals, [&](Slot slot) { return tracer.slots()[slot] == object.ptr(); });
    if (Py_TYPE(object.ptr())->tp_finalize != nullptr && is_first_mention) {
      tracer.path.mortals.push_back(next - 1);
    }
    return variable;
  };
  for (const LiveFrame& live : frames) tracer.note_resumed_frame(*live.code, live.instruction);
  for (const LiveFrame& live : frames) {
    Frame& frame = tracer.path.frames.emplace_back(new_frame(tracer, live.code, next++));
    frame.current = live.instruction;
    frame.next =
        &live == &frames.back() ? live.instruction : live.code->bytecode.end_of_group(live.instruction);
    for (const py::object& local : live.locals) {
      const size_t position = frame.locals.size();
      frame.locals.push_back(take(local, live.code->name_of_local(position)));
      const TakenLoop* loop = live.code->taken_loop();
      if (local && loop != nullptr && !loop->is_assigned[position]) tracer.note_steady(next - 1);
    }
    for (const py::object& item : live.stack) {
      Var variable = frame.stack.emplace_back(take(item, label_on_the_stack(live, frame.stack.size())));
      if (!item || !is_cursor(item.ptr())) continue;
      tracer.read_cursor(variable);
      open_long_lists(tracer, variable);
    }
  }
}

void leave_library_to_python(Tracer& tracer) {
  const std::vector<Frame>& frames = tracer.path.frames;
  const std::string own = library_of(frames[0].code->file);
  size_t depth = frames.size();
  for (; depth > 1; --depth) {
    const std::string library = library_of(frames[depth - 1].code->file);
    if (library.empty() || library == own) break;
  }
  if (depth == frames.size()) return;
  Location call = tracer.path.location();
  call.resize(depth);
  // A frame that the capture started in is there already, whatever is learnt.
  if (tracer.hints.not_inlined.insert(std::move(call)).second) throw Retrace{};
}

}  // namespace jitscope::python
