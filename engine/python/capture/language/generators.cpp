#include "engine/python/capture/language/generators.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/language/straight_run.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Whether nothing but the loading of further arguments comes before an instruction that takes many items.
bool leads_to_consumer(const Frame& frame) {
  constexpr std::array loads{Opcode::push_null, Opcode::load_constant, Opcode::load_local,
                             Opcode::load_from_cell};
  constexpr std::array consumers{Opcode::call, Opcode::call_unpacked, Opcode::list_extend, Opcode::unpack,
                                 Opcode::unpack_with_star};
  int next = frame.next;
  while (std::ranges::count(loads, (*frame.code)[next].opcode) > 0) ++next;
  return std::ranges::count(consumers, (*frame.code)[next].opcode) > 0;
}

/// Whether the program could still get at it, and so see how far it has run.
bool is_still_reachable(Tracer& tracer, Var generator) {
  bool is_reached = false;
  const auto look_in = [&](Var root) {
    is_reached = is_reached || tracer.path.reaches(root, [&](Var each) { return each == generator; });
  };
  tracer.path.for_each_root(look_in);
  std::ranges::for_each(parts_of(generator->state), look_in);
  return is_reached;
}

}  // namespace

Var make_generator(Tracer& tracer, Var function, Var source) {
  if (tracer.path.frames.empty() || !leads_to_consumer(tracer.path.frames.back())) {
    throw Unsupported(Why::generator_kept);
  }
  // Python 3.13.4 passes the iterable too.
  const bool is_iterable = generator_takes_iterable || tracer.as<var::Iterator>(source) == nullptr;
  return tracer.make(var::Generator{function, is_iterable ? iterate_in_loop(tracer, source) : source});
}

void run_generator(Tracer& tracer, Var generator, const std::function<void(Var)>& take) {
  if (is_still_reachable(tracer, generator)) {
    throw Unsupported(Why::generator_kept);
  }
  const auto [function, source] = std::get<var::Generator>(generator->state);
  run_straight(tracer, {function, {source}}, take);
}

Var used_up(Tracer& tracer, Var variable) {
  if (!std::holds_alternative<var::Generator>(variable->state)) return variable;
  Vars items;
  run_generator(tracer, variable, [&](Var item) { items.push_back(item); });
  return tracer.tuple(std::move(items));
}

}  // namespace jitscope::python
