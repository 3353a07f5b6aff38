#include "storage/record/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "storage/join/joiner.h"
#include "storage/read/session_reader.h"
#include "storage/record/session_draft.h"

namespace jitscope::storage {
namespace {

struct Part {
  std::string path;
  SessionInfo info;
};

std::vector<Part> in_order_of_start(const std::vector<std::string>& paths) {
  std::vector<Part> parts;
  std::map<std::string, std::string> holders;
  for (const std::string& path : paths) {
    const SessionInfo& info = parts.emplace_back(Part{path, SessionReader(path).info()}).info;
    std::set<std::string> own;
    for (const ProcessInfo& process : info.processes) {
      if (!own.insert(process.recording).second) {
        throw UserError(
            fmt::format("cannot merge {}: the session is damaged: it lists a process twice", path));
      }
      if (const auto [holder, is_new] = holders.emplace(process.recording, path); !is_new) {
        throw UserError(fmt::format("{} and {} both hold {}, whose calls would count twice; leave one out",
                                    holder->second, path, process.label()));
      }
    }
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.info.started_ns; });
  return parts;
}

SessionInfo heading_for(const std::vector<Part>& parts) {
  SessionInfo heading = parts.at(0).info;
  heading.id = new_session_id();
  heading.size_cap = 0;
  heading.processes.clear();
  for (const Part& part : parts) {
    if (heading.outcome.empty()) heading.outcome = part.info.outcome;
  }
  return heading;
}

}  // namespace

SessionInfo merge_sessions(const std::vector<std::string>& parts, const std::filesystem::path& output,
                           bool overwrite) {
  const std::vector<Part> ordered = in_order_of_start(parts);
  SessionDraft draft(output, overwrite);
  Database& merged = draft.database();
  set_up_session(merged, heading_for(ordered));
  // The parts may be deleted next.
  merged.execute("PRAGMA synchronous = FULL");
  merged.write_atomically([&] {
    Joiner joiner(merged);
    for (const Part& part : ordered) {
      try {
        joiner.add(SessionReader(part.path).database());
      } catch (const UserError& error) {
        throw UserError(fmt::format("cannot merge {}: {}", part.path, error.what()));
      }
    }
    joiner.finish();
  });
  SessionInfo info = read_session_info(merged);
  draft.publish();
  return info;
}

}  // namespace jitscope::storage
