#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "engine/records/events.h"

namespace jitscope::python {

struct Op;

enum class OpBackend : uint8_t {
  host,  ///< There was nothing to launch: a view, a shape, or single items.
  native,
  vendor,
  numpy,
  scipy,
};

/// How one op was served.
struct OpAccount {
  OpBackend backend = OpBackend::host;
  /// From `lasting_reason`; null unless a kernel was wanted and none ran.
  const Reason* fallback = nullptr;
  OpCounts counts;
};

/// Equal reasons give the same pointer, which stays valid.
const Reason* lasting_reason(const Reason& reason);

/// Adds up ops while recording, because an event for each would cost more than the op. The interpreter lock
/// protects it.
class OpLedger {
 public:
  static OpLedger& shared();

  void add(FunctionId function, const Op& op, const OpAccount& account, int64_t now_ns);
  void report_if_due(int64_t now_ns) {
    if (now_ns >= due_ns_) report();
  }
  void report();

 private:
  std::map<std::tuple<FunctionId, const Op*, OpBackend, const Reason*>, OpCounts> unreported_;
  uint32_t recording_ = 0;
  int64_t due_ns_ = INT64_MAX;
};

}  // namespace jitscope::python
