#include "engine/devices/cpu/vector_plan.h"

#include <algorithm>

#include "engine/devices/cpu/scalar_map.h"

namespace jitscope::cpu {
namespace {

using P = Primitive;
using Hazard = VectorPlan::Hazard;

constexpr int64_t least_lanes = 4;
/// More would leave most of a short loop to the scalar code.
constexpr int64_t most_lanes = 16;
/// Serial work is written out for each lane.
constexpr int64_t most_serial_lanes = 8;
constexpr size_t most_serial_steps = 16;
constexpr size_t most_hazards = 32;
constexpr double least_gain = 1.4;

/// Rough costs, where a cheap op on a scalar is 1.
constexpr double cost_of_vector_op = 1.5;
constexpr double cost_of_root_or_quotient = 12;
constexpr double cost_of_call = 50;
constexpr double cost_of_shortcut = 10;
constexpr double cost_of_branch_on_data = 6;
constexpr double cost_of_serial_op = 1.5;
constexpr double cost_of_strided_item = 1;
constexpr double cost_of_gathered_item = 3;

class Planner {
 public:
  Planner(const Schedule& schedule, const CountedLoop& loop, Stretch& stretch, const Host& host)
      : schedule_(schedule), loop_(loop), stretch_(stretch), host_(host) {}

  std::optional<VectorPlan> run() && {
    for (const ValueId parameter : schedule_.blocks[loop_.head()].parameters.scalars) {
      if (!loop_.counters.contains(parameter)) plan_.serial.insert(parameter);
    }
    for (const BlockId id : loop_.blocks) {
      if (!add_block(id)) return std::nullopt;
    }
    const int64_t lanes = std::clamp<int64_t>(host_.vector_bytes() / widest_, least_lanes,
                                              serial_steps_ > 0 ? most_serial_lanes : most_lanes);
    plan_.width = static_cast<unsigned>(lanes);
    const bool gains = scalar_cost_ > least_gain * (lane_cost_ + vector_cost_ / static_cast<double>(lanes));
    if (!gains || serial_steps_ > most_serial_steps || plan_.hazards.size() > most_hazards) {
      return std::nullopt;
    }
    return std::move(plan_);
  }

 private:
  struct Touch {
    const Access* access = nullptr;
    bool is_store = false;
    bool is_serial = false;
  };

  bool add_block(BlockId id) {
    const BlockId twin = loop_.runs_with.at(id);
    const bool is_serial = twin == id ? reached_serially_.contains(id) : plan_.serial_blocks.contains(twin);
    if (is_serial) plan_.serial_blocks.insert(id);
    // Scalar code skips a block that its iteration does not need.
    share_ = twin == loop_.head() ? 1 : 0.5;
    is_masked_ = twin != loop_.head();
    const Schedule::Block& block = schedule_.blocks[id];
    for (const Schedule::Step& step : block.steps) {
      if (const auto* test = std::get_if<Test>(&step)) {
        if (!loop_.is_foreseen(test->condition)) add_op(1, plan_.serial.contains(test->condition));
        has_serial_check_ = has_serial_check_ || plan_.serial.contains(test->condition);
      } else if (!add(std::get<Statement>(step), is_serial)) {
        return false;
      }
    }
    if (const auto* branch = std::get_if<Branch>(&block.terminator)) {
      add(*branch, is_serial);
    } else {
      add(std::get<Jump>(block.terminator), is_serial);
    }
    return true;
  }

  void add(const Branch& branch, bool is_serial) {
    const bool forks = !loop_.is_left_by(branch);
    if (is_serial || (forks && plan_.serial.contains(branch.condition))) {
      reached_serially_.insert({branch.if_true, branch.if_false});
    }
    if (loop_.is_foreseen(branch.condition)) return;
    has_serial_check_ = has_serial_check_ || (!forks && plan_.serial.contains(branch.condition));
    add_op(1, plan_.serial.contains(branch.condition));
    // One that a running value decides, such as a new maximum, mostly goes the same way.
    if (forks && !plan_.serial.contains(branch.condition)) scalar_cost_ += share_ * cost_of_branch_on_data;
  }

  void add(const Jump& jump, bool is_serial) {
    if (is_serial) reached_serially_.insert(jump.target);
    const Values& parameters = schedule_.blocks[jump.target].parameters.scalars;
    for (const auto [parameter, argument] : llvm::zip(parameters, jump.arguments.scalars)) {
      if (loop_.is_foreseen(parameter)) continue;
      if (is_serial || plan_.serial.contains(argument)) plan_.serial.insert(parameter);
      if (is_masked_) (plan_.serial.contains(parameter) ? lane_cost_ : vector_cost_) += 1;
    }
  }

  void add_op(double cost, bool is_serial) {
    scalar_cost_ += share_ * cost;
    if (is_serial) {
      lane_cost_ += cost_of_serial_op * cost;
      ++serial_steps_;
    } else {
      vector_cost_ += cost_of_vector_op * cost;
    }
  }

  bool add(const Statement& map, bool is_in_serial_block) {
    if (loop_.is_foreseen(map.result.buffer)) return true;
    const bool is_serial = plan_.has_serial_operand(map);
    const bool goes_by_lane =
        map.primitive == P::library || (map.primitive == P::divide && is_integer(map.result.dtype));
    if ((map.can_warn && !has_cheap_test(map)) || is_complex(map.result.dtype) ||
        (is_serial && goes_by_lane)) {
      return false;
    }
    for (const Operand& operand : map.operands) {
      if (is_complex(operand.access.dtype)) return false;
      if (!is_scalar_value(schedule_, operand) &&
          (is_serial || has_serial_check_ || !add({&operand.access}))) {
        return false;
      }
    }
    if (!schedule_.buffers[map.result.buffer].fits_register) {
      if (!add({&map.result, true, is_serial || is_in_serial_block})) return false;
    } else if (is_serial) {
      plan_.serial.insert(map.result.buffer);
    }
    if (!is_serial) widest_ = std::max(widest_, item_bytes(map.result.dtype));
    if (has_shortcut(map, host_)) {
      add_op(cost_of_shortcut, false);
    } else if (goes_by_lane) {
      scalar_cost_ += share_ * cost_of_call;
      lane_cost_ += share_ * (cost_of_call + 2 * cost_of_gathered_item);
    } else if (map.primitive != P::copy) {
      const bool is_slow = map.primitive == P::divide || map.primitive == P::sqrt;
      add_op(is_slow ? cost_of_root_or_quotient : (map.can_warn ? 1.5 : 1), is_serial);
    }
    return true;
  }

  bool add(const Touch& touch) {
    const Access& access = *touch.access;
    const std::optional<Stretch::Line> places = stretch_.addresses_of(access);
    const auto* stride = places ? llvm::dyn_cast<llvm::ConstantInt>(places->step) : nullptr;
    const bool is_dense = stride != nullptr && stride->getSExtValue() == item_bytes(access.dtype);
    const bool is_one_item = stride != nullptr && stride->isZero();
    add_op(1, false);
    if (!is_dense && !is_one_item) {
      lane_cost_ += stride != nullptr && !is_masked_ ? cost_of_strided_item : cost_of_gathered_item;
    }
    if (touch.is_serial) lane_cost_ += cost_of_serial_op;
    if (!loop_.written.contains(access.buffer)) return true;
    if (!places || (touch.is_store && is_one_item) ||
        schedule_.buffers[access.buffer].storage == Storage::temporary) {
      return false;
    }
    for (const Touch& earlier : touches_) {
      if (earlier.access->buffer == access.buffer && !add_pair(earlier, touch)) return false;
    }
    touches_.push_back(touch);
    if (touch.is_store) plan_.stores.push_back(&access);
    return true;
  }

  bool add_pair(const Touch& earlier, const Touch& later) {
    if (!earlier.is_store && !later.is_store) return true;
    if (earlier.access->dtype != later.access->dtype) return false;
    // A later load then takes the value that waits to be stored, which must be ready.
    if (loop_.linear_offset(*earlier.access) == loop_.linear_offset(*later.access)) {
      return later.is_store || !earlier.is_serial;
    }
    if (!earlier.is_store) {
      plan_.hazards.push_back({later.access, earlier.access, Hazard::Kind::earlier_load});
    } else {
      plan_.hazards.push_back(
          {earlier.access, later.access, later.is_store ? Hazard::Kind::store : Hazard::Kind::later_load});
    }
    return true;
  }

  const Schedule& schedule_;
  const CountedLoop& loop_;
  Stretch& stretch_;
  const Host& host_;
  VectorPlan plan_;
  std::set<BlockId> reached_serially_;
  /// Of the buffers that the loop writes.
  std::vector<Touch> touches_;
  double share_ = 1;
  bool is_masked_ = false;
  /// It runs after every load, so no later load may rely on it.
  bool has_serial_check_ = false;
  int64_t widest_ = 1;
  size_t serial_steps_ = 0;
  /// Of an iteration of the scalar code, and of a lane and a whole vector of the other.
  double scalar_cost_ = 1;
  double lane_cost_ = 0;
  double vector_cost_ = 1;
};

}  // namespace

bool VectorPlan::has_serial_operand(const Statement& map) const {
  const auto is_serial = [&](BufferId scalar) { return serial.contains(scalar); };
  return std::ranges::any_of(map.symbols(), is_serial) ||
         std::ranges::any_of(map.operands, [&](const Operand& operand) {
           return operand.kind == Operand::Kind::memory && is_serial(operand.access.buffer);
         });
}

std::optional<VectorPlan> plan_vectors(const Schedule& schedule, const CountedLoop& loop, Stretch& stretch,
                                       const Host& host) {
  return Planner(schedule, loop, stretch, host).run();
}

}  // namespace jitscope::cpu
