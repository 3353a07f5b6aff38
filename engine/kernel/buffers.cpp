#include "engine/kernel/buffers.h"

#include <optional>

namespace jitscope {
namespace {

class BufferFinder {
 public:
  explicit BufferFinder(const Graph& graph)
      : graph_(graph), buffers_(graph.values.size()), homes_(buffers_.size()) {}

  std::vector<Buffer> run() && {
    for (const ValueId input : graph_.inputs) define(input, Storage::input);
    for (size_t id = 0; id < graph_.blocks.size(); ++id) define_values_of(graph_.blocks[id], id);
    for (const ValueId output : graph_.outputs) buffers_[output] = {Storage::output, buffers_[output].bytes};
    for (size_t id = 0; id < graph_.blocks.size(); ++id) note_uses_in(graph_.blocks[id], id);
    return std::move(buffers_);
  }

 private:
  void define(ValueId id, Storage storage) {
    const Value& value = graph_.values[id];
    buffers_[id] = {storage, product(value.layout.shape) * item_bytes(value.dtype), value.layout.rank() == 0};
  }

  void define_values_of(const Block& block, size_t id) {
    for (const ValueId scalar : block.parameters.scalars) define(scalar, Storage::lasting);
    for (const ValueId array : block.parameters.arrays) define(array, Storage::lasting);
    for (const Node& node : block.nodes) {
      if (node.results.empty() || node.as<op::Constant>() != nullptr || node.as<op::View>() != nullptr) {
        continue;
      }
      define(node.results[0], Storage::temporary);
      homes_[node.results[0]] = id;
    }
  }

  Buffer& buffer_of(ValueId id) { return buffers_[graph_.values[id].root]; }

  void keep(const Values& values) {
    for (const ValueId id : values) {
      if (buffer_of(id).storage == Storage::temporary) buffer_of(id).storage = Storage::lasting;
    }
  }

  void hand_over(const Values& arrays) {
    for (const ValueId id : arrays) {
      buffers_[id].changes_hands = true;
      buffers_[id].fits_register = false;
    }
  }

  void note_uses_in(const Block& block, size_t id) {
    for (const Node& node : block.nodes) {
      if (node.as<op::View>() != nullptr || node.as<op::Gather>() != nullptr) {
        buffer_of(node.operands[0]).fits_register = false;
      }
      for (const ValueId written : node.stored_to()) buffer_of(written).fits_register = false;
      for (const ValueId used : values_needed_by(graph_, node)) {
        if (homes_[graph_.values[used].root] != id || node.as<op::Check>() != nullptr) keep({used});
      }
      if (const std::optional<ExitId> exit = node.exit()) keep(values_needed_by(graph_, graph_.exits[*exit]));
    }
    keep(values_needed_by(graph_, block.terminator));
    if (block.interruption) keep(values_needed_by(graph_, graph_.exits[*block.interruption]));
    hand_over(block.parameters.arrays);
    if (const auto* jump = std::get_if<Jump>(&block.terminator)) hand_over(jump->arguments.arrays);
  }

  const Graph& graph_;
  std::vector<Buffer> buffers_;
  std::vector<std::optional<size_t>> homes_;
};

}  // namespace

std::vector<Buffer> find_buffers(const Graph& graph) { return BufferFinder(graph).run(); }

}  // namespace jitscope
