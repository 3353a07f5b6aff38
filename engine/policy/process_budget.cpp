#include "engine/policy/process_budget.h"

namespace jitscope {
namespace {

/// Charged when a compile is ordered, so that a burst of orders cannot outrun the budget.
constexpr int64_t deposit_ns = 2'000'000;
/// A longer queue would bring no graph sooner, and could not be taken back if compiles turn out to be dear.
constexpr int64_t longest_queue_ns = 100'000'000;
/// A compile on a spare core costs the program little, and one on its own core half of the time that passes.
constexpr int64_t spare_core_discount = 10;
constexpr int64_t only_core_discount = 2;

/// The processor time of a compile. Large graphs are mostly scalar ops, and kernels that come again.
int64_t usual_compile_ns(int64_t nodes) {
  constexpr int64_t many_nodes = 150;
  // Far above the limit on a graph. A damaged journal may claim more, and sums of these must not overflow.
  constexpr int64_t most_nodes = 1 << 20;
  return 4'000'000 + 120'000 * std::min(nodes, many_nodes) + 140'000 * std::min(nodes, most_nodes);
}

}  // namespace

int64_t ProcessBudget::left_for_ns(FunctionId function, int64_t now_ns) const {
  const bool is_claimed = claim_.function != function && now_ns <= claim_.until_ns;
  return left_ns(now_ns) - (is_claimed ? claim_.cost_ns : 0);
}

int64_t ProcessBudget::limit_for_ns(FunctionId function, int64_t now_ns) const {
  return left_for_ns(function, now_ns) + overdraft_.left_ns(now_ns - start_ns_);
}

bool ProcessBudget::affords_compile(FunctionId function, int64_t nodes, int64_t now_ns) const {
  return has_spare_core(now_ns) ||
         limit_for_ns(function, now_ns) > usual_compile_ns(nodes) + queued_ns(now_ns);
}

bool ProcessBudget::has_long_queue(int64_t now_ns) const { return queued_ns(now_ns) > longest_queue_ns; }

void ProcessBudget::note_order(int64_t nodes, bool waits, int64_t now_ns) {
  budget_.spend(deposit_ns);
  if (!waits) compiler_free_at_ns_ = std::max(compiler_free_at_ns_, now_ns) + usual_compile_ns(nodes);
}

void ProcessBudget::note_delivery(int64_t nodes, int64_t duration_ns) {
  budget_.spend(-deposit_ns);
  // One from the disk ends far sooner than usual.
  compiler_free_at_ns_ -= std::max<int64_t>(0, usual_compile_ns(nodes) - duration_ns);
}

void ProcessBudget::note_contention(Contention contention, int64_t now_ns) {
  if (contention == Contention::unknown) return;
  // A BLAS's threads spin for a moment after it has loaded, which is often when the first compiles run.
  if (contention == Contention::none) {
    crowded_until_ns_ = 0;
  } else if (crowded_until_ns_ == 0) {
    crowded_until_ns_ = now_ns + a_long_while_ns;
  } else if (now_ns > crowded_until_ns_) {
    crowded_until_ns_ = INT64_MAX;
  }
}

void ProcessBudget::pay(int64_t duration_ns, int64_t waited_ns, Contention contention) {
  const int64_t discount = has_cores_ ? spare_core_discount : only_core_discount;
  const int64_t charge_ns = (duration_ns - waited_ns) / discount;
  budget_.spend(waited_ns + charge_ns);
  // Among several cores, it held up one of the program's threads, for which the others may all have waited.
  if (has_cores_ && contention == Contention::shared_core && crowded_until_ns_ == INT64_MAX) {
    overdraft_.spend(charge_ns * (discount - 1));
  }
}

void ProcessBudget::claim(FunctionId function, int64_t waited_ns, int64_t nodes, int64_t start_ns,
                          int64_t end_ns) {
  const bool is_open = claim_.function == function || end_ns > claim_.until_ns;
  const bool is_cheap = has_spare_core(start_ns);
  if (waited_ns <= std::max(is_cheap ? a_while_ns : a_long_while_ns, is_open ? 0 : claim_.waited_ns)) return;
  const int64_t cost_ns = usual_compile_ns(nodes);
  claim_ = {function, waited_ns, is_cheap ? std::min(cost_ns / spare_core_discount, reserve_ns) : cost_ns,
            end_ns + (end_ns - start_ns) + a_long_while_ns};
}

}  // namespace jitscope
