#include "engine/devices/cuda/kernel_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "engine/core/errors.h"
#include "engine/core/memory_pool.h"
#include "engine/devices/cuda/expressions.h"
#include "engine/devices/cuda/grid.h"
#include "engine/devices/cuda/kernel_survey.h"
#include "engine/kernel/unroll.h"
#include "engine/reasons/why.h"

namespace jitscope::cuda {
namespace {

using Kind = Instruction::Kind;
using Body = std::vector<Instruction>;

constexpr int64_t most_private_bytes = 4096;
constexpr size_t most_parameters = 4096 / 8 - 2;

class KernelEmitter {
 public:
  KernelEmitter(const Kernel& kernel, const Schedule& schedule, bool any_size)
      : kernel_(kernel),
        schedule_(schedule),
        any_size_(any_size),
        values_(schedule, any_size),
        survey_(kernel) {}

  KernelSource run() && {
    const Body* body = &kernel_.body;
    std::vector<const Instruction*> outer;
    while (body->size() == 1 && body->front().kind == Kind::loop && body->front().spread == Spread::teams) {
      body = &outer.emplace_back(&body->front())->body;
    }
    const int64_t width = outer.empty() ? 1 : width_of(*outer.back(), outer.size() - 1);
    plan_grid(outer, width);
    emit_team_place(outer.size());
    if (width > 1) {
      emit_words(*outer.back(), outer.size() - 1, width, 1);
    } else {
      emit_body(*body, outer.size());
    }
    const std::string scratch = declare_scratch();
    const std::string log2_size =
        source_.team_size == 0 ? "log2_team_size"
                               : std::to_string(std::countr_zero(static_cast<uint64_t>(source_.team_size)));
    source_.text =
        fmt::format("{} {{\n  const Team team(teams, {}, {});\n  if (team.index >= teams) return;\n{}{}}}\n",
                    values_.parameter_list(), log2_size, survey_.are_teams_in_step, scratch, text_);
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

  [[nodiscard]] int64_t scratch_bytes(BufferId buffer) const {
    return static_cast<int64_t>(round_up(schedule_.buffers[buffer].bytes.value(), widest_word_bytes));
  }

  /// With a team size that is known, loops over lanes and their shuffles become straight code.
  void plan_grid(const std::vector<const Instruction*>& outer, int64_t width) {
    constexpr int64_t lanes_of_a_scan = 8;
    if (kernel_.slices != 1) source_.team_loops.push_back({kernel_.slices});
    const std::vector<int64_t> tiles = tiles_of(outer);
    for (size_t depth = 0; depth < outer.size(); ++depth) {
      source_.team_loops.push_back(
          {outer[depth]->extent, depth + 1 == outer.size() ? width : 1, tiles[depth]});
    }
    for (const auto& [loop, depth] : survey_.loops) {
      source_.lane_loops.push_back(
          {loop->extent, width_of(*loop, depth), 1, loop->is_chunked ? kernel_.slices : 1});
    }
    for (const auto& [buffer, offset] : kernel_.scratch_offsets) {
      if (survey_.is_shared(buffer)) source_.shared_bytes_per_team += scratch_bytes(buffer);
    }
    const auto is_known = [](const KernelSource::Loop& loop) {
      return loop.extent.is_constant() && loop.slices.is_constant();
    };
    if (survey_.loops.empty()) {
      source_.team_size = 1;
    } else if (is_scan(*survey_.loops[0].first)) {
      source_.team_size = lanes_of_a_scan;
    } else if (!any_size_ && std::ranges::all_of(source_.lane_loops, is_known)) {
      const int64_t teams =
          std::ranges::all_of(source_.team_loops, is_known) ? source_.count_teams(nullptr) : INT64_MAX;
      source_.team_size =
          team_size_for(teams, source_.most_lane_steps(nullptr), source_.shared_bytes_per_team);
    }
  }

  std::string declare_scratch() {
    std::string own;
    std::string shared;
    int64_t private_bytes = 0;
    int64_t shared_bytes = 0;
    for (const auto& [buffer, offset] : kernel_.scratch_offsets) {
      const int64_t bytes = scratch_bytes(buffer);
      if (survey_.is_shared(buffer)) {
        shared +=
            fmt::format("  char* const {} = shared + {};\n", values_.scratch_name(buffer), shared_bytes);
        shared_bytes += bytes;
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

  /// The digits of a team's index, fastest first: its place in a tile, then the tile's, each from the
  /// innermost loop outward, and then its slice.
  void emit_team_place(size_t depths) {
    const bool has_slices = kernel_.slices != 1;
    const std::span loops = std::span(source_.team_loops).last(depths);
    if (!source_.team_loops.empty()) line("u64 rest = team.index;");
    for (size_t depth = depths; depth-- > 0;) {
      if (loops[depth].tile > 1) {
        line("const i64 within{0} = take_digit(rest, {1});", depth, loops[depth].tile);
      }
    }
    for (size_t depth = depths; depth-- > 0;) {
      const auto& [extent, width, tile, slices] = loops[depth];
      line("const i64 end{} = {};", depth, values_.size(extent));
      std::string step = depth == 0 && !has_slices ? "rest"
                                                   : fmt::format("take_digit(rest, (end{} + {}) / {})", depth,
                                                                 width * tile - 1, width * tile);
      if (tile > 1) step = fmt::format("({} * {} + within{})", step, tile, depth);
      const char* counter = width > 1 ? "first" : "i";
      line("const i64 {}{} = {} * {};", counter, depth, step, width);
      if (tile > 1) line("if ({0}{1} >= end{1}) return;", counter, depth);
    }
    if (has_slices) line("const i64 slice = rest, slices = {};", values_.size(kernel_.slices));
  }

  /// Outside a loop over lanes, all of them compute the same, and only the first writes what they share.
  [[nodiscard]] bool is_in_step(const Access& access) const {
    const bool is_private =
        schedule_.buffers[access.buffer].storage == Storage::scratch && !survey_.is_shared(access.buffer);
    return !survey_.loops.empty() && !is_in_lanes_ && !is_private &&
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
  /// can move all of its items at once. A lane takes several `steps`, which lie a `stride` apart.
  void emit_words(const Instruction& loop, size_t depth, int64_t width, int64_t steps) {
    const bool is_whole_words = !any_size_ && loop.extent.is_constant() && loop.extent.value() % width == 0;
    const auto begin_steps = [&] {
      line("#pragma unroll");
      line("for (int step = 0; step < {}; ++step) {{", steps);
      line("const i64 word = first{}{};", depth, steps > 1 ? fmt::format(" + step * stride{}", depth) : "");
      line("const int count = {};",
           loop.spread == Spread::teams && is_whole_words ? std::to_string(width)
           : is_whole_words                               ? fmt::format("word < end{} ? {} : 0", depth, width)
                            : fmt::format("int(maximum(minimum(end{} - word, {}LL), 0LL))", depth, width));
      line("i64 i{} = word;", depth);
    };
    const auto word_of = [&](const Instruction& step) {
      return fmt::format("w{}", &step - loop.body.data());
    };
    const auto for_each_word = [&](Kind kind, const auto& emit) {
      for (const Instruction& step : loop.body) {
        if (step.kind == kind && is_contiguous(step, depth)) emit(step, word_of(step));
      }
    };
    for_each_word(Kind::load, [&](const Instruction& step, const std::string& word) {
      line("Pack<{}, {}> {}[{}];", type_of(step.access.dtype), width, word, steps);
    });
    begin_steps();
    for_each_word(Kind::load, [&](const Instruction& step, const std::string& word) {
      line("{}[step].load({}, count);", word, values_.address(step.access, depth + 1, false));
    });
    line("}}");
    begin_steps();
    for_each_word(Kind::store, [&](const Instruction& step, const std::string& word) {
      line("Pack<{}, {}> {} = {{}};", type_of(step.access.dtype), width, word);
    });
    line("#pragma unroll");
    line("for (int k = 0; k < {}; ++k, ++i{}) if (k < count) {{", width, depth);
    for (const Instruction& step : loop.body) {
      if (!is_contiguous(step, depth)) {
        emit_step(step, depth + 1);
      } else if (step.kind == Kind::load) {
        define(step, word_of(step) + "[step].items[k]");
      } else {
        line("{}.items[k] = r{};", word_of(step), step.operands[0]);
      }
    }
    line("}}");
    line("i{} = word;", depth);
    for_each_word(Kind::store, [&](const Instruction& step, const std::string& word) {
      line("{}.store({}, count);", word, values_.address(step.access, depth + 1, true));
    });
    line("}}");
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
    if (is_scan(loop)) return emit_scan(loop, depth);
    finish_reading();
    std::vector<const Instruction*> begun;
    begin_accumulators(loop.body, depth, begun);
    const bool has_lanes = loop.spread == Spread::lanes;
    const int64_t width = width_of(loop, depth);
    // A thread's first step, and the distance to its next.
    std::string begin = loop.is_chunked ? "slice" : "0";
    std::string stride = loop.is_chunked ? "slices" : "1";
    if (has_lanes) {
      begin = fmt::format("({} * team.size + team.lane) * {}", begin, width);
      stride += fmt::format(" * team.size * {}", width);
    }
    line("{{");
    line("const i64 begin{0} = {1}, end{0} = {2}, stride{0} = {3};", depth, begin, values_.size(loop.extent),
         stride);
    is_in_lanes_ = is_in_lanes_ || has_lanes;
    if (width > 1) {
      emit_loop_over_words(loop, depth);
    } else {
      emit_loop_over_items(loop, depth);
    }
    line("}}");
    if (has_lanes) {
      is_in_lanes_ = false;
      line("team.sync();");
    }
    for (const Instruction* step : begun) end_accumulator(*step, depth);
  }

  /// With its turns counted beforehand, the compiler can move the loads of several together.
  void emit_loop_over_items(const Instruction& loop, size_t depth) {
    const bool is_short =
        !any_size_ && loop.extent.is_constant() && loop.extent.value() <= longest_short_loop;
    if (!is_short) line("#pragma unroll {}", steps_at_once(loop, 1));
    line(
        "for (i64 turn{0} = 0, turns{0} = count_steps(end{0} - begin{0}, stride{0}); turn{0} < turns{0}; "
        "++turn{0}) {{",
        depth);
    line("const i64 i{0} = begin{0} + turn{0} * stride{0};", depth);
    emit_body(loop.body, depth + 1);
    finish_reading();
    line("}}");
  }

  void emit_loop_over_words(const Instruction& loop, size_t depth) {
    const int64_t width = width_of(loop, depth);
    int64_t steps = steps_at_once(loop, width);
    if (source_.team_size != 0) {
      const KernelSource::Loop own{loop.extent, width * source_.team_size, 1,
                                   loop.is_chunked ? kernel_.slices : 1};
      const int64_t all = std::max<int64_t>(own.steps(nullptr), 1);
      const int64_t turns = (all + steps - 1) / steps;
      steps = (all + turns - 1) / turns;
    }
    line("#pragma unroll 1");
    line("for (i64 first{0} = begin{0}; first{0} < end{0}; first{0} += {1} * stride{0}) {{", depth, steps);
    emit_words(loop, depth, width, steps);
    line("}}");
  }

  /// Its body loads the last result and the next item, combines them, and stores that.
  void emit_scan(const Instruction& loop, size_t depth) {
    // Few threads must keep the memory busy, so each loads far ahead.
    const int steps = source_.team_size == 1 ? 64 : 8;
    const Access& from = loop.body[1].access;
    const Instruction& fold = loop.body[2];
    const Access& to = loop.body[3].access;
    const std::string source = values_.address(from, depth, false);
    const std::string source_stride = values_.size(from.strides[depth]);
    const std::string destination = values_.address(to, depth, true);
    const std::string destination_stride = to.strides[depth] == 0 ? "0" : values_.size(to.strides[depth]);
    line("team.scan<{}, {}>({}, {}, {}, {}, {}, [](auto x, auto y) {{ return {}(x, {}); }});",
         type_of(fold.dtype), steps, source, source_stride, destination, destination_stride,
         values_.size(loop.extent), name_of(fold.primitive), fold.dtype == DType::boolean ? "truth(y)" : "y");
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
  LaneSurvey survey_;
  KernelSource source_;
  std::string text_;
  size_t indent_ = 1;
  std::map<Register, DType> dtypes_;
  std::map<const Instruction*, Accumulator> accumulators_;
  bool is_in_lanes_ = false;
  bool has_read_ = false;
};

}  // namespace

int64_t KernelSource::count_teams(char* const* symbols) const {
  int64_t teams = 1;
  for (const Loop& loop : team_loops) teams *= loop.steps(symbols);
  return teams;
}

int64_t KernelSource::most_lane_steps(char* const* symbols) const {
  int64_t most = 1;
  for (const Loop& loop : lane_loops) most = std::max(most, loop.steps(symbols));
  return most;
}

KernelSource emit_kernel(const Kernel& kernel, const Schedule& schedule, bool any_size) {
  return KernelEmitter(kernel, schedule, any_size).run();
}

}  // namespace jitscope::cuda
