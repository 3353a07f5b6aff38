#pragma once

#include <map>
#include <vector>

#include "engine/core/float_flags.h"
#include "engine/graph/graph.h"

namespace jitscope {

struct SiteError {
  SiteId site = 0;
  FloatFlags flags = 0;
  bool operator==(const SiteError&) const = default;
};

/// The floating-point errors of a run, in program order.
class SiteErrors {
 public:
  /// Past this, only errors that differ from all before are kept.
  static constexpr size_t most_repeated = 1000;

  void add(SiteId site, FloatFlags flags) { pending_[site] |= flags; }
  /// Ends a block, within which sites are in program order.
  void commit() {
    for (const auto& [site, flags] : pending_) {
      FloatFlags& seen = seen_[site];
      if (committed_.size() < most_repeated || (flags & ~seen) != 0) committed_.push_back({site, flags});
      seen |= flags;
    }
    pending_.clear();
  }
  [[nodiscard]] const std::vector<SiteError>& committed() const { return committed_; }

 private:
  std::map<SiteId, FloatFlags> pending_;
  std::map<SiteId, FloatFlags> seen_;
  std::vector<SiteError> committed_;
};

}  // namespace jitscope
