#include "engine/devices/cuda/kernel_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/core/errors.h"
#include "engine/core/memory_pool.h"
#include "engine/devices/cuda/expressions.h"
#include "engine/reasons/why.h"

namespace jitscope::cuda {
namespace {

using Kind = Instruction::Kind;
using Body = std::vector<Instruction>;

constexpr int64_t widest_word_bytes = 16;
constexpr int64_t most_items_in_a_word = 8;
/// In a shorter loop, wide words would leave lanes idle.
constexpr int64_t least_extent_for_words = 128;
constexpr int64_t most_private_bytes = 4096;
constexpr size_t most_parameters = 4096 / 8 - 2;

bool touches_memory(const Instruction& step) {
  return step.kind == Kind::load || step.kind == Kind::store || step.kind == Kind::accumulate;
}

bool is_innermost(const Instruction& loop) {
  return std::ranges::none_of(loop.body, [](const Instruction& step) { return step.kind == Kind::loop; });
}

bool is_contiguous(const Instruction& step, size_t depth) {
  return (step.kind == Kind::load || step.kind == Kind::store) && !step.access.is_indirect &&
         step.access.strides[depth] == item_bytes(step.access.dtype);
}

int64_t width_of(const Instruction& loop, size_t depth) {
  if (loop.spread == Spread::serial || !is_innermost(loop) || loop.extent.guess() < least_extent_for_words) {
    return 1;
  }
  int64_t widest = 0;
  for (const Instruction& step : loop.body) {
    if (is_contiguous(step, depth)) widest = std::max(widest, item_bytes(step.access.dtype));
  }
  return widest == 0 ? 1 : std::min(widest_word_bytes / widest, most_items_in_a_word);
}

/// Which scratch the lanes of a team must share. Of the rest, each lane has a copy.
struct ScratchSurvey {
  /// The loops over lanes that touch it; null for a use outside any.
  std::map<BufferId, std::set<const Instruction*>> users;
  std::set<BufferId> written_by_lanes;
  bool has_lanes = false;

  void add(const Body& body, size_t depth, const Instruction* lanes, size_t lanes_depth) {
    for (const Instruction& step : body) {
      const bool starts_lanes = step.kind == Kind::loop && step.spread == Spread::lanes;
      has_lanes = has_lanes || starts_lanes;
      add(step.body, depth + 1, starts_lanes ? &step : lanes, starts_lanes ? depth : lanes_depth);
      if (!touches_memory(step)) continue;
      const bool is_combined = step.kind == Kind::accumulate && step.first_loop <= lanes_depth;
      const Instruction* user = is_combined ? nullptr : lanes;
      users[step.access.buffer].insert(user);
      if (step.kind != Kind::load && user != nullptr) written_by_lanes.insert(step.access.buffer);
    }
  }

  [[nodiscard]] bool is_shared(BufferId buffer) const {
    return written_by_lanes.contains(buffer) && users.at(buffer).size() > 1;
  }
};

class KernelEmitter {
 public:
  KernelEmitter(const Kernel& kernel, const Schedule& schedule, bool any_size)
      : kernel_(kernel), schedule_(schedule), any_size_(any_size), values_(schedule, any_size) {
    survey_.add(kernel.body, 0, nullptr, 0);
  }

  KernelSource run() && {
    // Its team's place in the outer loops comes first, and from the innermost, which varies fastest.
    const Body* body = &kernel_.body;
    std::vector<const Instruction*> outer;
    while (body->size() == 1 && body->front().kind == Kind::loop && body->front().spread == Spread::teams) {
      body = &outer.emplace_back(&body->front())->body;
    }
    const int64_t width = outer.empty() ? 1 : width_of(*outer.back(), outer.size() - 1);
    if (!outer.empty()) line("u64 rest = team.index;");
    for (size_t depth = outer.size(); depth-- > 0;) {
      emit_team_loop(*outer[depth], depth, depth + 1 == outer.size() ? width : 1);
    }
    if (width > 1) {
      emit_words(*outer.back(), outer.size() - 1, width);
    } else {
      emit_body(*body, outer.size());
    }
    const std::string scratch = declare_scratch();
    source_.text =
        fmt::format("{} {{\n  const Team team({});\n  if (team.index >= teams) return;\n{}{}}}\n",
                    values_.parameter_list(), survey_.has_lanes ? "log2_team_size" : "0", scratch, text_);
    source_.parameters = values_.take_parameters();
    if (source_.parameters.size() > most_parameters) throw Unsupported(Why::cuda_operands);
    return std::move(source_);
  }

 private:
  template <class... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    const std::string text = fmt::format(format, std::forward<Parts>(parts)...);
    if (text.starts_with('}')) --indent_;
    text_ += std::string(2 * indent_, ' ') + text + '\n';
    if (text.ends_with('{')) ++indent_;
  }

  std::string declare_scratch() {
    std::string own;
    std::string shared;
    int64_t private_bytes = 0;
    for (const auto& [buffer, offset] : kernel_.scratch_offsets) {
      const auto bytes =
          static_cast<int64_t>(round_up(schedule_.buffers[buffer].bytes.value(), widest_word_bytes));
      if (survey_.is_shared(buffer)) {
        shared += fmt::format("  char* const {} = shared + {};\n", values_.scratch_name(buffer),
                              source_.shared_bytes_per_team);
        source_.shared_bytes_per_team += bytes;
      } else {
        own += fmt::format("  alignas(16) char {}[{}];\n", values_.scratch_name(buffer), bytes);
        private_bytes += bytes;
      }
    }
    if (private_bytes > most_private_bytes) {
      throw Unsupported(Why::cuda_scratch);
    }
    if (shared.empty()) return own;
    return fmt::format("{}  char* const shared = team_memory + team.place_in_block * {};\n{}", own,
                       source_.shared_bytes_per_team, shared);
  }

  void emit_team_loop(const Instruction& loop, size_t depth, int64_t width) {
    source_.team_loops.push_back({loop.extent, width});
    line("const i64 end{} = {};", depth, values_.size(loop.extent));
    const std::string steps = fmt::format("u64((end{} + {}) / {})", depth, width - 1, width);
    line("const i64 {}{} = ({}) * {};", width > 1 ? "first" : "i", depth,
         depth == 0 ? "rest" : "rest % " + steps, width);
    if (depth > 0) line("rest /= {};", steps);
  }

  /// Outside a loop over lanes, all of them compute the same, and only the first writes what they share.
  [[nodiscard]] bool is_in_step(const Access& access) const {
    const bool is_private =
        schedule_.buffers[access.buffer].storage == Storage::scratch && !survey_.is_shared(access.buffer);
    return survey_.has_lanes && !is_in_lanes_ && !is_private &&
           !schedule_.buffers[access.buffer].is_passed_by_value;
  }

  /// No lane may write an item before all have read it.
  void finish_reading() {
    if (!is_in_lanes_ && std::exchange(has_read_, false)) line("team.sync();");
  }

  void write(const Access& access, const std::string& statement) {
    if (!is_in_step(access)) return line("{}", statement);
    finish_reading();
    line("if (team.lane == 0) {}", statement);
    line("team.sync();");
  }

  std::string item(const Instruction& step, size_t loops, bool is_written) {
    return fmt::format("*({}{}*)({}{})", is_written ? "" : "const ", type_of(step.access.dtype),
                       values_.address(step.access, loops, is_written),
                       step.access.is_indirect ? fmt::format(" + r{}", step.operands.back()) : "");
  }

  void define(const Instruction& step, const std::string& value) {
    dtypes_[step.result] = step.dtype;
    const bool may_be_any_byte = step.kind == Kind::load && step.dtype == DType::boolean;
    line("const {} r{} = {};", type_of(step.dtype), step.result,
         may_be_any_byte ? "truth(" + value + ")" : value);
  }

  void emit_step(const Instruction& step, size_t loops) {
    std::vector<std::string> operands;
    operands.reserve(step.operands.size());
    for (const Register operand : step.operands) operands.push_back(fmt::format("r{}", operand));
    switch (step.kind) {
      case Kind::loop: return emit_loop(step, loops);
      case Kind::constant: return define(step, values_.constant(step.constant));
      case Kind::position: return define(step, values_.position(step.access, loops));
      case Kind::map: return define(step, Expressions::map(step, dtypes_.at(step.operands.back()), operands));
      case Kind::store:
        if (step.primitive == Primitive::maximum) {
          return write(step.access, fmt::format("atomicMax(&{}, {});", item(step, loops, true), operands[0]));
        }
        return write(step.access, fmt::format("{} = {};", item(step, loops, true), operands[0]));
      case Kind::load:
        has_read_ = has_read_ || is_in_step(step.access);
        return define(step, schedule_.buffers[step.access.buffer].is_passed_by_value
                                ? values_.number(step.access)
                                : item(step, loops, false));
      case Kind::accumulate:
      case Kind::call: break;
    }
    Accumulator& accumulator = accumulators_.at(&step);
    accumulator.spans_lanes = is_in_lanes_ && !accumulator.began_in_lanes;
    if (is_inexact_sum(step)) return line("{}.add({});", accumulator.name, operands[0]);
    line("{0} = {1}({0}, {2});", accumulator.name, name_of(step.primitive), operands[0]);
  }

  void emit_body(const Body& body, size_t loops) {
    for (const Instruction& step : body) emit_step(step, loops);
  }

  /// Within one body, two accesses are equal or disjoint, and the stores come last. So each contiguous one
  /// can move all of its items at once.
  void emit_words(const Instruction& loop, size_t depth, int64_t width) {
    const bool is_whole_words = !any_size_ && loop.extent.is_constant() && loop.extent.value() % width == 0 &&
                                (!loop.is_chunked || kernel_.chunk_extent % width == 0);
    line("const int count = {};", is_whole_words
                                      ? std::to_string(width)
                                      : fmt::format("int(minimum(end{0} - first{0}, {1}LL))", depth, width));
    line("i64 i{0} = first{0};", depth);
    const auto word_of = [&](const Instruction& step) {
      return fmt::format("w{}", &step - loop.body.data());
    };
    for (const Instruction& step : loop.body) {
      if (!is_contiguous(step, depth)) continue;
      const std::string pack = fmt::format("Pack<{}, {}>", type_of(step.access.dtype), width);
      line("{} {} = {};", pack, word_of(step),
           step.kind == Kind::load
               ? fmt::format("{}::load({}, count)", pack, values_.address(step.access, depth + 1, false))
               : "{}");
    }
    line("#pragma unroll");
    line("for (int k = 0; k < {}; ++k, ++i{}) if (k < count) {{", width, depth);
    for (const Instruction& step : loop.body) {
      if (!is_contiguous(step, depth)) {
        emit_step(step, depth + 1);
      } else if (step.kind == Kind::load) {
        define(step, word_of(step) + ".items[k]");
      } else {
        line("{}.items[k] = r{};", word_of(step), step.operands[0]);
      }
    }
    line("}}");
    line("i{0} = first{0};", depth);
    for (const Instruction& step : loop.body) {
      if (step.kind != Kind::store || !is_contiguous(step, depth)) continue;
      line("{}.store({}, count);", word_of(step), values_.address(step.access, depth + 1, true));
    }
  }

  static bool is_inexact_sum(const Instruction& step) {
    return step.reduction == Reduction::sum && is_inexact(step.dtype);
  }

  void begin_accumulators(const Body& body, size_t depth, std::vector<const Instruction*>& begun) {
    for (const Instruction& step : body) {
      begin_accumulators(step.body, depth, begun);
      if (step.kind != Kind::accumulate || step.first_loop != depth) continue;
      const std::string name = fmt::format("a{}", accumulators_.size());
      accumulators_[begun.emplace_back(&step)] = {name, is_in_lanes_};
      if (is_inexact_sum(step)) {
        line("Sum<{}> {};", type_of(step.dtype), name);
      } else {
        line("{} {} = {};", type_of(step.dtype), name,
             values_.constant(identity_of(step.reduction, step.dtype)));
      }
    }
  }

  void end_accumulator(const Instruction& step, size_t loops) {
    const Accumulator& accumulator = accumulators_.at(&step);
    const std::string_view fold = name_of(step.primitive);
    std::string total = accumulator.name + (is_inexact_sum(step) ? ".total()" : "");
    if (accumulator.spans_lanes) {
      total = fmt::format("team.combine({}, [](auto x, auto y) {{ return {}(x, y); }})", total, fold);
    }
    line("const auto all_{} = cast<{}>({});", accumulator.name, type_of(step.dtype), total);
    const std::string place = item(step, loops, true);
    write(step.access, step.folds_into_memory
                           ? fmt::format("{0} = {1}({0}, all_{2});", place, fold, accumulator.name)
                           : fmt::format("{} = all_{};", place, accumulator.name));
  }

  void emit_loop(const Instruction& loop, size_t depth) {
    finish_reading();
    std::vector<const Instruction*> begun;
    begin_accumulators(loop.body, depth, begun);
    std::string begin = "0";
    std::string end = values_.size(loop.extent);
    if (loop.is_chunked) {
      const std::string chunk = values_.size(kernel_.chunk_extent);
      begin = "team.index * " + chunk;
      end = fmt::format("minimum({} + {}, {})", begin, chunk, end);
    }
    if (loop.spread == Spread::lanes) {
      emit_lanes(loop, depth, begin, end);
    } else {
      line("for (i64 i{0} = {1}, end{0} = {2}; i{0} < end{0}; ++i{0}) {{", depth, begin, end);
      emit_body(loop.body, depth + 1);
      finish_reading();
      line("}}");
    }
    for (const Instruction* step : begun) end_accumulator(*step, depth);
  }

  void emit_lanes(const Instruction& loop, size_t depth, const std::string& begin, const std::string& end) {
    const int64_t width = width_of(loop, depth);
    source_.lane_loops.push_back({loop.extent, width});
    is_in_lanes_ = true;
    line(
        "for (i64 {0}{1} = {2} + team.lane * {4}, end{1} = {3}; {0}{1} < end{1}; {0}{1} += team.size * {4}) "
        "{{",
        width > 1 ? "first" : "i", depth, begin, end, width);
    if (width > 1) {
      emit_words(loop, depth, width);
    } else {
      emit_body(loop.body, depth + 1);
    }
    line("}}");
    is_in_lanes_ = false;
    line("team.sync();");
  }

  struct Accumulator {
    std::string name;
    bool began_in_lanes = false;
    bool spans_lanes = false;
  };

  const Kernel& kernel_;
  const Schedule& schedule_;
  bool any_size_;
  Expressions values_;
  ScratchSurvey survey_;
  KernelSource source_;
  std::string text_;
  size_t indent_ = 1;
  std::map<Register, DType> dtypes_;
  std::map<const Instruction*, Accumulator> accumulators_;
  bool is_in_lanes_ = false;
  bool has_read_ = false;
};

}  // namespace

KernelSource emit_kernel(const Kernel& kernel, const Schedule& schedule, bool any_size) {
  return KernelEmitter(kernel, schedule, any_size).run();
}

}  // namespace jitscope::cuda
