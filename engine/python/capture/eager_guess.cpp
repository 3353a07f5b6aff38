#include "engine/python/capture/eager_guess.h"

#include <algorithm>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {
namespace {

constexpr double ns_per_scalar_op = 25;
constexpr double ns_per_array_op = 400;
constexpr double ns_per_array_item = 0.5;

std::optional<double> present_value(py::handle object) {
  const bool is_integer = PyLong_CheckExact(object.ptr()) || PyArray_IsScalar(object.ptr(), Integer);
  return is_integer ? std::optional(static_cast<double>(PyNumber_AsSsize_t(object.ptr(), nullptr)))
                    : std::nullopt;
}

std::optional<double> likely_symbol(Tracer& tracer, Size::Symbol symbol) {
  const auto extent = std::ranges::find(tracer.extent_inputs(), symbol, &ExtentInput::value);
  if (extent != tracer.extent_inputs().end()) return static_cast<double>(extent->read(tracer.slots()));
  if (const auto input = tracer.inputs().find(symbol); input != tracer.inputs().end()) {
    return present_value(tracer.slots()[input->second]);
  }
  constexpr long double widest_that_tells = 1e10L;
  const Bounds bounds = tracer.builder.bounds(Size::symbol(symbol));
  if (bounds.high - bounds.low > widest_that_tells) return std::nullopt;
  return static_cast<double>((bounds.low + bounds.high) / 2);
}

double likely_items_of(Tracer& tracer, const Value& value) {
  double items = 1;
  for (const Size& extent : value.layout.shape) {
    items *= std::max(0.0, likely_size(tracer, extent).value_or(1));
  }
  return items;
}

}  // namespace

std::optional<double> likely_size(Tracer& tracer, const Size& size) {
  auto sum = static_cast<double>(size.constant_term());
  for (const Size::Term& term : size.terms()) {
    auto part = static_cast<double>(term.coefficient);
    for (const Size::Symbol factor : term.factors) {
      const std::optional<double> value = likely_symbol(tracer, factor);
      if (!value) return std::nullopt;
      part *= *value;
    }
    sum += part;
  }
  return sum;
}

std::optional<double> likely_value(Tracer& tracer, Var integer) {
  if (const auto* constant = std::get_if<var::Constant>(&integer->state)) {
    return present_value(constant->value);
  }
  if (integer->slot) return present_value(tracer.object_of(integer));
  const auto* computed = std::get_if<var::Runtime>(&integer->state);
  if (computed == nullptr || tracer.builder.dtype(computed->id) != DType::int64) return std::nullopt;
  return likely_size(tracer, tracer.builder.size_of(computed->id));
}

int64_t guess_eager_ns(Tracer& tracer, const Graph& graph) {
  double scalar_ns = 0;
  double array_ns = 0;
  double runs = 1;
  for (BlockId block = 0; block < graph.blocks.size(); ++block) {
    // A block that was split off runs as often as the one before it.
    if (const auto around = tracer.trips.around.find(block); around != tracer.trips.around.end()) {
      runs = 1;
      for (const size_t loop : around->second) {
        if (tracer.trips.loops[loop].comes_round) runs *= tracer.trips.loops[loop].trips;
      }
    }
    for (const Node& node : graph.blocks[block].nodes) {
      // Both sides multiply matrices with the same BLAS, and Python has no nodes for the others.
      if (node.as<op::MatMul>() != nullptr || node.as<op::Constant>() != nullptr ||
          node.as<op::Check>() != nullptr || node.as<op::Allocate>() != nullptr) {
        continue;
      }
      if (node.as<op::Call>() != nullptr) {
        scalar_ns += runs * ns_per_array_op;
        continue;
      }
      const bool reads_more = node.results.empty() || node.as<op::Reduce>() != nullptr;
      const Value& value = graph.values[reads_more ? node.operands[0] : node.results[0]];
      if (value.layout.shape.empty() || node.as<op::View>() != nullptr) {
        scalar_ns += runs * ns_per_scalar_op;
      } else {
        array_ns += runs * (ns_per_array_op + ns_per_array_item * likely_items_of(tracer, value));
      }
    }
  }
  // Tuned functions that it calls will get graphs of their own for their array work.
  if (!tracer.inlined().empty() && array_ns > scalar_ns) return 0;
  return static_cast<int64_t>(std::min(scalar_ns + array_ns, 1e15));
}

}  // namespace jitscope::python
