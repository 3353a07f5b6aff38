#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "engine/kernel/kernel.h"

namespace jitscope {
namespace {

using Kind = Instruction::Kind;

std::string index_of(const Access& access, int64_t unit, const char* part = "") {
  const auto in_items = [&](const Size& bytes) {
    if (bytes.is_constant()) return std::to_string(bytes.value() / unit);
    return fmt::format("({}){}", to_string(bytes), unit == 1 ? "" : "/" + std::to_string(unit));
  };
  std::vector<std::string> terms;
  const auto add = [&](const Size& stride, const std::string& counter) {
    if (stride != 0) terms.push_back(stride == unit ? counter : in_items(stride) + "*" + counter);
  };
  add(access.chunk_stride, part);
  for (size_t loop = 0; loop < access.strides.size(); ++loop) {
    add(access.strides[loop], fmt::format("i{}", loop));
  }
  if (access.is_indirect) terms.emplace_back("index");
  if (access.offset != 0 || terms.empty()) terms.push_back(in_items(access.offset));
  return fmt::format("{}", fmt::join(terms, " + "));
}

class Printer {
 public:
  Printer(const Kernel& kernel, const std::vector<Site>& sites) : kernel_(kernel), sites_(sites) {}

  /// The passes over a tile are indented, but are no loops of their own.
  [[nodiscard]] std::string print(const std::vector<Instruction>& body, size_t indent, size_t depth,
                                  bool is_tile = false) const {
    std::string text;
    for (const Instruction& step : body) {
      const bool is_pass = is_tile && step.kind == Kind::loop;
      text += std::string(2 * indent, ' ') + (is_pass ? "for the tile" : describe(step, depth)) + "\n" +
              print(step.body, indent + 1, is_pass ? depth : depth + 1, step.tile_extent != 0);
    }
    return text;
  }

 private:
  [[nodiscard]] std::string place(const Access& access) const {
    const char* kind = kernel_.scratch_offsets.contains(access.buffer) ? "scratch" : "buffer";
    return fmt::format("{}{}[{}]", kind, access.buffer,
                       index_of(access, item_bytes(access.dtype), kernel_.slices == 1 ? "chunk" : "slice"));
  }

  [[nodiscard]] std::string value(const Instruction& step) const {
    if (step.kind == Kind::constant) return to_string(step.constant);
    if (step.kind == Kind::position) return index_of(step.access, 1);
    if (step.kind == Kind::load) return place(step.access);
    return fmt::format("{} r{}", operation(step), fmt::join(step.operands, ", r"));
  }

  [[nodiscard]] std::string operation(const Instruction& step) const {
    if (step.primitive != Primitive::library || !step.site) return std::string(name_of(step.primitive));
    return step.function.runs_loop() ? "numpy." + sites_[*step.site].name
                                     : std::string(step.function.math_name);
  }

  [[nodiscard]] std::string describe_call(const Instruction& step) const {
    std::vector<std::string> places;
    places.reserve(step.sources.size());
    for (const Access& source : step.sources) places.push_back(place(source));
    const auto outputs = places.end() - step.function.outputs;
    return fmt::format("{} = {} {}", outputs[step.function.kept_output], operation(step),
                       fmt::join(places.begin(), outputs, ", "));
  }

  [[nodiscard]] std::string describe_fold(const Instruction& step) const {
    constexpr std::array orders{"", ", in turn", ", pairwise", ", from pieces"};
    return fmt::format("{} {} {} of {} from i{}{}", place(step.access),
                       step.folds_into_memory ? "takes in" : "=", name_of(step.reduction),
                       step.operands.empty() ? place(step.sources[0]) : fmt::format("r{}", step.operands[0]),
                       step.first_loop, orders.at(static_cast<size_t>(step.order.kind)));
  }

  [[nodiscard]] std::string describe(const Instruction& step, size_t depth) const {
    switch (step.kind) {
      case Kind::loop: {
        if (step.is_chunked && kernel_.slices != 1) {
          return fmt::format("for i{} < {}, in {} slices", depth, to_string(step.extent),
                             to_string(kernel_.slices));
        }
        const bool split = step.is_chunked && kernel_.may_be_cut();
        return fmt::format("for i{} < {}{}{}", depth, to_string(step.extent),
                           split ? fmt::format(", in chunks of {}", kernel_.chunk_extent) : "",
                           step.tile_extent != 0 ? fmt::format(", in tiles of {}", step.tile_extent) : "");
      }
      case Kind::store: return fmt::format("{} = r{}", place(step.access), step.operands[0]);
      case Kind::accumulate: return describe_fold(step);
      case Kind::call: return describe_call(step);
      default: return fmt::format("r{}: {} = {}", step.result, name_of(step.dtype), value(step));
    }
  }

  const Kernel& kernel_;
  const std::vector<Site>& sites_;
};

}  // namespace

std::string to_string(const Kernel& kernel, const std::vector<Site>& sites) {
  return Printer(kernel, sites).print(kernel.body, 0, 0);
}

}  // namespace jitscope
