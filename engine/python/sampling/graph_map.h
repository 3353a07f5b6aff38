#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/python/execution/captured.h"
#include "engine/records/samples.h"

namespace jitscope::python {

/// Where each step of a compiled graph came from, so that a sample of the graph can name a line.
class GraphMap {
 public:
  /// It needs the interpreter lock.
  GraphMap(const CapturedGraph& captured, const Executable& executable, bool is_fused);

  /// Unfused, a graph stands in for NumPy.
  [[nodiscard]] TimeKind kind() const { return is_fused_ ? TimeKind::graphs : TimeKind::native; }
  /// Outermost first: the function, those that were inlined into it, and the kernel. A step that was fused
  /// from several lines gives each in turn, as often as its share of the estimated cost. For the sampler
  /// alone.
  std::vector<StackFrame> sample(uint32_t step);
  /// At its first line.
  [[nodiscard]] const StackFrame& function() const { return functions_.at(0).frame; }

 private:
  struct Function {
    StackFrame frame;
    std::optional<std::pair<uint32_t, int>> caller;
  };
  /// A scope, and a line in it.
  using Place = std::pair<uint32_t, int>;
  struct Step {
    StackFrame leaf;
    std::map<Place, double> costs;
    uint32_t turns = 0;
  };

  class Builder;

  [[nodiscard]] StackFrame frame_at(Place place) const;

  bool is_fused_;
  std::vector<Function> functions_;
  /// As ThreadActivity numbers them. Step 0 is always there.
  std::map<uint32_t, Step> steps_;
};

}  // namespace jitscope::python
