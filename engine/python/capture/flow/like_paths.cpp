#include "engine/python/capture/flow/like_paths.h"

#include <algorithm>

#include "engine/python/capture/flow/joins.h"
#include "engine/python/capture/mixed_locals.h"

namespace jitscope::python {
namespace {

std::vector<LikePaths> group_as_they_are(Tracer& tracer, std::vector<Path> paths) {
  std::vector<LikePaths> groups;
  for (Path& path : paths) {
    const auto takes_in = [&](LikePaths& group) {
      const bool shares_loops =
          std::ranges::equal(group.members[0].frames, path.frames, {}, &Frame::loops, &Frame::loops);
      std::optional<std::set<Route>> routes =
          shares_loops ? differences(tracer, group.members[0], path) : std::nullopt;
      if (routes) group.varying.merge(*routes);
      return routes.has_value();
    };
    const auto found = std::ranges::find_if(groups, takes_in);
    (found == groups.end() ? groups.emplace_back() : *found).members.push_back(std::move(path));
  }
  return groups;
}

std::vector<Var*> places_in(Path& path) {
  std::vector<Var*> places;
  for (Frame& frame : path.frames) {
    for (Var& local : frame.locals) places.push_back(&local);
    for (Var& item : frame.stack) places.push_back(&item);
  }
  return places;
}

/// For two groups, one after the other. Gives whether the type of a local or a stack item set them apart.
bool mix_locals(Tracer& tracer, std::vector<Path>& paths) {
  std::vector<std::vector<Var*>> places(paths.size());
  std::ranges::transform(paths, places.begin(), places_in);
  if (places.front().size() != places.back().size()) return false;
  bool has_mixed = false;
  for (size_t position = 0; position < places.front().size(); ++position) {
    const std::set<LocalType> types =
        types_to_mix(tracer, *places.front()[position], *places.back()[position]);
    if (types.empty()) continue;
    has_mixed = true;
    for (const std::vector<Var*>& own : places) {
      if (local_types_of(tracer, *own[position]).empty()) return false;
      *own[position] = as_mixed(tracer, *own[position], types);
    }
  }
  return has_mixed;
}

bool take_in_by_mixing(Tracer& tracer, LikePaths& group, const LikePaths& other) {
  std::vector<Path> both = group.members;
  both.insert(both.end(), other.members.begin(), other.members.end());
  if (!mix_locals(tracer, both)) return false;
  std::vector<LikePaths> after = group_as_they_are(tracer, std::move(both));
  if (after.size() == 1) group = std::move(after[0]);
  return after.size() == 1;
}

}  // namespace

std::vector<LikePaths> group_like_paths(Tracer& tracer, std::vector<Path> paths) {
  std::vector<LikePaths> groups;
  for (LikePaths& next : group_as_they_are(tracer, std::move(paths))) {
    if (std::ranges::none_of(groups,
                             [&](LikePaths& group) { return take_in_by_mixing(tracer, group, next); })) {
      groups.push_back(std::move(next));
    }
  }
  return groups;
}

}  // namespace jitscope::python
