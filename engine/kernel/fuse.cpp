#include "engine/kernel/fuse.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/errors.h"
#include "engine/kernel/dependence.h"

namespace jitscope {
namespace {

/// Partitions statements into groups that share loop `depth`. The groups form an acyclic graph.
class Grouping {
 public:
  Grouping(const std::vector<Statement>& statements, size_t depth, const ScheduleOptions::Fuse& options)
      : options_(options),
        statements_(statements),
        depth_(depth),
        groups_(statements.size()),
        group_of_(statements.size()) {
    for (size_t next = 0; next < statements.size(); ++next) place(next);
    join_unrelated_flat_loops();
  }

  /// Each group's statements in program order, and each group after those that it depends on.
  [[nodiscard]] std::vector<std::vector<size_t>> in_order() const {
    std::vector<std::vector<size_t>> ordered;
    for (const size_t id : sorted_groups()) {
      ordered.push_back(groups_[id].members);
      std::ranges::sort(ordered.back());
    }
    return ordered;
  }

 private:
  struct Group {
    std::vector<size_t> members;
    /// The groups that must wait for this one, and how.
    std::map<size_t, Dependence> followers;
    std::set<size_t> leaders;
    bool is_flat = true;
  };

  struct Users {
    std::vector<size_t> writers;
    std::vector<size_t> readers;
  };

  [[nodiscard]] bool has_loop(const Statement& statement) const {
    return statement.may_fuse() && statement.extents.size() > depth_;
  }

  void link(size_t leader, size_t follower, Dependence how) {
    Dependence& known = groups_[leader].followers[follower];
    known = std::max(known, how);
    groups_[follower].leaders.insert(leader);
  }

  void place(size_t next) {
    const Statement& statement = statements_[next];
    groups_[next] = {.members = {next}, .is_flat = statement.extents.size() == depth_ + 1};
    group_of_[next] = next;

    std::set<size_t, std::greater<>> conflicts;
    std::vector<size_t> fellow_readers;
    for (const Access* access : statement.memory_accesses()) {
      const Users& users = users_[access->buffer];
      conflicts.insert(users.writers.begin(), users.writers.end());
      if (access == &statement.result) conflicts.insert(users.readers.begin(), users.readers.end());
      const auto recent = static_cast<ptrdiff_t>(std::min(options_.readers_considered, users.readers.size()));
      fellow_readers.insert(fellow_readers.end(), users.readers.rbegin(), users.readers.rbegin() + recent);
    }
    for (const Access* access : statement.memory_accesses()) {
      Users& users = users_[access->buffer];
      (access == &statement.result ? users.writers : users.readers).push_back(next);
    }

    std::vector<size_t> producers;
    for (const size_t earlier : conflicts) {
      const Dependence how = dependence(statements_[earlier], statement, depth_);
      if (how == Dependence::none) continue;
      link(group_of_[earlier], next, how);
      producers.push_back(earlier);
    }
    // Twice, because one merge can clear the way for another.
    for (int round = 0; round < 2; ++round) {
      for (const size_t earlier : producers) {
        try_merge(group_of_[earlier], group_of_[next], options_.most_statements);
      }
    }
    // Reading the same memory in another pattern gains nothing, and stops loops from coalescing.
    for (const size_t earlier : fellow_readers) {
      if (statements_[earlier].extents == statement.extents) {
        try_merge(group_of_[earlier], group_of_[next], options_.most_statements);
      }
    }
  }

  /// Saves a launch or a loop, and costs nothing where there are no inner loops.
  void join_unrelated_flat_loops() {
    const std::vector<size_t> order = sorted_groups();
    for (size_t position = 1; position < order.size(); ++position) {
      const size_t previous = group_of_[order[position - 1]];
      if (groups_[previous].is_flat && groups_[order[position]].is_flat) {
        try_merge(previous, order[position],
                  depth_ == 0 ? options_.most_unrelated_statements : options_.most_statements);
      }
    }
  }

  /// Whether `to` must wait for all of `from`, or for a third group that waits for `from`.
  [[nodiscard]] bool is_separated(size_t from, size_t to) const {
    std::vector<size_t> pending;
    for (const auto& [follower, how] : groups_[from].followers) {
      if (follower == to && how == Dependence::whole_loop) return true;
      if (follower != to) pending.push_back(follower);
    }
    std::set<size_t> seen;
    while (!pending.empty()) {
      const size_t reached = pending.back();
      pending.pop_back();
      if (reached == to) return true;
      if (!seen.insert(reached).second) continue;
      for (const auto& [follower, how] : groups_[reached].followers) pending.push_back(follower);
    }
    return false;
  }

  void try_merge(size_t kept, size_t gone, size_t most_members) {
    if (kept == gone || groups_[kept].members.size() + groups_[gone].members.size() > most_members) return;
    const Statement& a = statements_[kept];
    const Statement& b = statements_[gone];
    if (!has_loop(a) || !has_loop(b) || a.extents[depth_] != b.extents[depth_]) return;
    if (is_separated(kept, gone) || is_separated(gone, kept)) return;

    if (gone < kept) std::swap(kept, gone);
    const Group absorbed = std::exchange(groups_[gone], {});
    groups_[kept].is_flat = groups_[kept].is_flat && absorbed.is_flat;
    for (const size_t member : absorbed.members) {
      group_of_[member] = kept;
      groups_[kept].members.push_back(member);
    }
    for (const auto& [follower, how] : absorbed.followers) {
      groups_[follower].leaders.erase(gone);
      if (follower != kept) link(kept, follower, how);
    }
    for (const size_t leader : absorbed.leaders) {
      const Dependence how = groups_[leader].followers.extract(gone).mapped();
      if (leader != kept) link(leader, kept, how);
    }
  }

  /// Of the groups that are ready, the one that starts earliest in the program goes first.
  [[nodiscard]] std::vector<size_t> sorted_groups() const {
    std::vector<size_t> waiting_for(groups_.size());
    std::set<size_t> ready;
    size_t placed = 0;
    for (size_t id = 0; id < groups_.size(); ++id) {
      waiting_for[id] = groups_[id].leaders.size();
      if (waiting_for[id] == 0 && !groups_[id].members.empty()) ready.insert(id);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      const Group& group = groups_[order.emplace_back(ready.extract(ready.begin()).value())];
      placed += group.members.size();
      for (const auto& [follower, how] : group.followers) {
        if (--waiting_for[follower] == 0) ready.insert(follower);
      }
    }
    expect(placed == statements_.size(), "fusion made a cycle");
    return order;
  }

  const ScheduleOptions::Fuse& options_;
  const std::vector<Statement>& statements_;
  size_t depth_;
  /// A group has the id of its first statement; the others' places are empty.
  std::vector<Group> groups_;
  std::vector<size_t> group_of_;
  std::map<BufferId, Users> users_;
};

std::vector<Nest> fuse_from(std::vector<Statement> statements, size_t depth,
                            const ScheduleOptions::Fuse& options) {
  std::vector<Nest> nests;
  for (const std::vector<size_t>& group : Grouping(statements, depth, options).in_order()) {
    std::vector<Statement> members;
    members.reserve(group.size());
    for (const size_t member : group) members.push_back(std::move(statements[member]));
    if (!members[0].may_fuse() || members[0].extents.size() == depth) {
      nests.push_back({.statement = std::move(members[0])});
    } else {
      const Size extent = members[0].extents[depth];
      nests.push_back({.extent = extent, .body = fuse_from(std::move(members), depth + 1, options)});
    }
  }
  return nests;
}

}  // namespace

std::vector<Nest> fuse(std::vector<Statement> statements, const ScheduleOptions::Fuse& options) {
  return fuse_from(std::move(statements), 0, options);
}

}  // namespace jitscope
