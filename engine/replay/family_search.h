#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/replay/families.h"
#include "engine/replay/simulation.h"

namespace jitscope::replay {

/// Where the member's setting sent it, the CPU first. A device that was not timed on nearly as much of its
/// work as the best one goes to `left_out` instead. It is never empty.
std::vector<Device> devices_to_try(const Model& model, const Family::Member& member,
                                   std::vector<DeviceTimes::Visit>* left_out = nullptr);

/// Looks for the best settings of one family, a function and a setting at a time.
class FamilySearch {
 public:
  /// For one member.
  struct Choice {
    Settings settings;
    std::set<std::string> widen;
    std::vector<KeptVerdict> verdicts;
    /// Both sides were timed. If not, the search assumes graph, and the profile leaves the mode alone.
    bool may_choose_mode = false;
  };

  struct Trial {
    std::vector<Choice> choices;
    Outcome outcome;
  };

  /// `shared` holds for the whole process.
  FamilySearch(Model& model, const Family& family, std::vector<Assignment> shared, double adj_coef);

  /// Searches its settings on each device that it was timed on, and keeps the best of those.
  void improve(size_t member);
  /// The fastest way that it finds to hold fewer bytes than the best so far does.
  std::optional<Trial> find_smaller();
  void accept(Trial trial) { best_ = std::move(trial); }

  [[nodiscard]] const Trial& best() const { return best_; }
  [[nodiscard]] int64_t replays() const { return replays_; }
  /// Adds the best choices. A setting at its default is left out, unless `to_override` names it.
  void add_to(Profile& profile, const std::set<std::string>& to_override) const;

 private:
  void improve_on_its_device(size_t member);
  Trial run(std::vector<Choice> choices, int64_t most_ns);
  /// Keeps the change if the time is then under `ratio` times the best so far.
  template <class Change>
  bool try_out(size_t member, double ratio, const Change& change);
  /// Over the functions of a member, in the best trial.
  template <class Measure>
  [[nodiscard]] int64_t largest(size_t member, const Measure& measure) const;

  Model& model_;
  const Family& family_;
  std::vector<Assignment> shared_;
  double adj_coef_;
  Trial best_;
  int64_t replays_ = 0;
};

}  // namespace jitscope::replay
