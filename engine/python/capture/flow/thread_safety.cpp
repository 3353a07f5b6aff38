#include "engine/python/capture/flow/thread_safety.h"

#include <algorithm>
#include "engine/graph/routine.h"

namespace jitscope::python {
namespace {

/// NumPy keeps the lock through an op on so few items.
constexpr double most_items_under_the_lock = 500;
/// What takes BLAS as long as one item takes an elementwise op.
constexpr int64_t products_per_item = 8;

/// In eighths of an item.
Size work_of(const Builder& builder, const Node& node) {
  if (node.as<op::MatMul>() != nullptr) {
    return product(builder.shape(node.results[0])) * builder.shape(node.operands[0]).back();
  }
  if (const auto* scatter = node.as<op::Scatter>()) return product(scatter->window.shape) * products_per_item;
  if (node.as<op::AddSparse>() != nullptr) {
    return (product(builder.shape(node.operands[0])) + product(builder.shape(node.operands[1]))) *
           products_per_item;
  }
  if (node.as<op::Call>() != nullptr) {
    Size items;
    for (const ValueId operand : node.operands) items = items + product(builder.shape(operand));
    return items * products_per_item;
  }
  const bool reads_more = node.results.empty() || node.as<op::Reduce>() != nullptr;
  return product(builder.shape(reads_more ? node.operands[0] : node.results[0])) * products_per_item;
}

bool is_known_at_the_start(const Tracer& tracer, const Size& size) {
  return std::ranges::all_of(size.symbols(), [&](Size::Symbol symbol) {
    return (tracer.inputs().contains(symbol) && tracer.builder[symbol].root == symbol) ||
           std::ranges::count(tracer.extent_inputs(), symbol, &ExtentInput::value) > 0;
  });
}

}  // namespace

bool ThreadSafety::has_company() {
  return tracer_.observe({.kind = Guard::Kind::has_company}, "the process");
}

void ThreadSafety::need_lock(LockNeed need) { lock_need_ = std::max(lock_need_, need); }

bool ThreadSafety::must_leave_before_group() const {
  const Path& path = tracer_.path;
  return path.has_worked_long && tracer_.hints.fresh_reads.contains(path.location());
}

bool ThreadSafety::must_leave_before_iteration() {
  if (tracer_.path.stores.empty()) return false;
  if (tracer_.path.has_worked_long && has_company()) return true;
  has_update_ = true;
  need_lock(LockNeed::until_exit);
  return false;
}

std::string ThreadSafety::subject_of(const BytecodeInstruction& step) const {
  const Frame& frame = tracer_.path.frames.back();
  const auto key_of = [](const Variable* holder) {
    return holder->slot ? std::to_string(*holder->slot) : "";
  };
  switch (step.opcode) {
    // By name alone, since two ways may lead to one object.
    case Opcode::load_global:
    case Opcode::store_global:
      // No function assigns one that a loop keeps as a local.
      if (tracer_.taken_loop() != nullptr && tracer_.taken_loop()->local_of(step.object)) return "";
      [[fallthrough]];
    case Opcode::load_attribute:
    case Opcode::store_attribute: return to_utf8(step.object);
    case Opcode::load_from_cell:
    case Opcode::store_to_cell: return key_of(frame.locals[step.argument]);
    case Opcode::load_item:
    case Opcode::store_item: {
      Var container = frame.stack[frame.stack.size() - 2];
      PyObject* object = container->slot ? tracer_.object_of(container).ptr() : Py_None;
      return PyList_Check(object) || PyDict_Check(object) ? key_of(container) : "";
    }
    default: return "";
  }
}

ThreadSafety::Read ThreadSafety::read_here() const {
  return {tracer_.path.location(), tracer_.path.has_worked_long};
}

void ThreadSafety::note_instruction(const BytecodeInstruction& step) {
  const std::string subject = subject_of(step);
  if (subject.empty()) return;
  const bool stores = step.opcode == Opcode::store_global || step.opcode == Opcode::store_attribute ||
                      step.opcode == Opcode::store_to_cell || step.opcode == Opcode::store_item;
  if (stores) {
    note_write(object_reads_[subject], std::nullopt, LockNeed::until_exit);
  } else {
    object_reads_[subject].push_back(read_here());
  }
}

void ThreadSafety::note_write(const std::vector<Read>& reads, const std::optional<Size>& offset,
                              LockNeed need) {
  bool has_new_hint = false;
  for (const Read& read : reads) {
    if (offset && read.offset && *offset != *read.offset && offset->terms() == read.offset->terms()) continue;
    has_update_ = true;
    if (read.follows_long_work && has_company()) {
      has_new_hint = tracer_.hints.fresh_reads.insert(read.location).second || has_new_hint;
    } else if (read.follows_long_work || !tracer_.path.has_worked_long) {
      // With long work between the read and the write, they race under CPython too.
      need_lock(need);
    }
  }
  if (has_new_hint) throw Retrace{};
}

void ThreadSafety::note_small_node(const Node& node) {
  const Builder& builder = tracer_.builder;
  const bool is_indirect = node.as<op::Gather>() != nullptr || node.as<op::Scatter>() != nullptr;
  // Backwards, because what a store writes comes first.
  for (size_t position = node.operands.size(); position-- > 0;) {
    const Value& value = builder[node.operands[position]];
    if (!tracer_.inputs().contains(value.root)) continue;
    Read access = read_here();
    if (position > 0 || !is_indirect) access.offset = value.layout.offset;
    if (std::ranges::count(node.stored_to(), node.operands[position]) > 0) {
      note_write(array_reads_[value.root], access.offset, LockNeed::within_iterations);
    } else {
      array_reads_[value.root].push_back(std::move(access));
    }
  }
}

bool ThreadSafety::must_take_group_back() {
  Path& path = tracer_.path;
  bool is_long = false;
  for (const Node& node : tracer_.builder.nodes_since_mark()) {
    if (node.as<op::Constant>() != nullptr || node.as<op::View>() != nullptr ||
        node.as<op::Allocate>() != nullptr) {
      continue;
    }
    const Size work = work_of(tracer_.builder, node);
    const std::optional<double> likely = likely_size(tracer_, work);
    const auto* call = node.as<op::Call>();
    is_long = is_long || likely.value_or(0) >= long_work ||
              (call != nullptr && call->routine->yields() && has_company());
    if (!work.is_constant() && is_known_at_the_start(tracer_, work)) sizes_of_short_work_.insert(work);
    // A device works on a copy, which no lock would keep up to date.
    const bool is_small =
        !work.is_constant() || work.value() <= most_items_under_the_lock * products_per_item;
    if (is_small && !is_long && tracer_.slots().call().device.is_cpu()) note_small_node(node);
  }
  if (!is_long) return false;
  const bool clashes = !path.stores.empty() || lock_need_ != LockNeed::none ||
                       (path.has_branched && tracer_.hints.keeps_long_work_off_branches);
  if (clashes && has_company()) return true;
  has_long_work_on_a_branch_ = has_long_work_on_a_branch_ || path.has_branched;
  path.has_worked_long = has_long_work_ = true;
  return false;
}

ThreadSafety::Needs ThreadSafety::finish() {
  if (has_update_ && has_long_work_on_a_branch_ && has_company() &&
      !std::exchange(tracer_.hints.keeps_long_work_off_branches, true)) {
    throw Retrace{};
  }
  if (has_long_work_ || !(tracer_.outside.is_any_assigned() || has_update_)) return {lock_need_};
  return {lock_need_, {sizes_of_short_work_.begin(), sizes_of_short_work_.end()}};
}

}  // namespace jitscope::python
