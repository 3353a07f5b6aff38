#include "engine/python/eager/op_ledger.h"

#include <array>
#include <utility>

#include "engine/python/eager/op.h"
#include "engine/reasons/why.h"
#include "engine/records/event_log.h"

namespace jitscope::python {
namespace {

constexpr int64_t ns_between_op_reports = 100'000'000;
constexpr std::array backend_names{"host", "native", "vendor", "numpy", "scipy"};

}  // namespace

const Reason* lasting_reason(const Reason& reason) {
  // A reason may quote a program's numbers.
  constexpr size_t most_reasons = 1024;
  static auto& reasons = *new std::set<Reason>;
  const bool has_no_room = reasons.size() >= most_reasons && !reasons.contains(reason);
  return &*(has_no_room ? reasons.insert(Why::op_operands) : reasons.insert(reason)).first;
}

OpLedger& OpLedger::shared() {
  static OpLedger& ledger = *new OpLedger;
  return ledger;
}

void OpLedger::add(FunctionId function, const Op& op, const OpAccount& account, int64_t now_ns) {
  const uint32_t recording = EventLog::shared().recording();
  if (std::exchange(recording_, recording) != recording) unreported_.clear();
  if (unreported_.empty()) due_ns_ = now_ns + ns_between_op_reports;
  OpCounts& total = unreported_[{function, &op, account.backend, account.fallback}];
  for (int64_t OpCounts::* count :
       {&OpCounts::calls, &OpCounts::total_ns, &OpCounts::compile_ns, &OpCounts::hits, &OpCounts::misses,
        &OpCounts::casts, &OpCounts::transfers}) {
    total.*count += account.counts.*count;
  }
  report_if_due(now_ns);
}

void OpLedger::report() {
  due_ns_ = INT64_MAX;
  OpsRan ran;
  for (const auto& [key, counts] : std::exchange(unreported_, {})) {
    const auto& [function, op, backend, fallback] = key;
    ran.rows.push_back({function, op->name, backend_names[static_cast<size_t>(backend)],
                        fallback == nullptr ? Reason() : *fallback, counts});
  }
  if (!ran.rows.empty() && recording_ == EventLog::shared().recording()) {
    EventLog::shared().post(0, std::move(ran));
  }
}

}  // namespace jitscope::python
