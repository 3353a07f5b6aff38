#include "storage/join/joined_view.h"

#include <unistd.h>

#include <atomic>
#include <map>

#include "storage/join/parts.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

/// The window shows two sessions at most.
constexpr size_t most_views = 4;

struct Views {
  std::mutex mutex;
  std::map<fs::path, std::shared_ptr<JoinedView>> by_path;
};

Views& views() {
  // Never destroyed, because a reading thread may outlast the statics.
  static Views& all = *new Views;
  return all;
}

std::atomic<int64_t> views_made = 0;

}  // namespace

JoinedView::JoinedView(const SessionInfo& session) : session_(session), numbering_(++views_made) {
  SessionInfo empty = session;
  empty.processes.clear();
  set_up_session(database_, empty);
  database_.execute("PRAGMA journal_mode = OFF");
  joiner_.emplace(database_);
}

JoinedView::Lease JoinedView::of(const fs::path& path, Database& session,
                                 const std::vector<fs::path>& parts) {
  const SessionInfo info = read_session_info(session);
  Lease lease;
  {
    const std::scoped_lock lock(views().mutex);
    auto& by_path = views().by_path;
    if (by_path.size() == most_views && !by_path.contains(path)) by_path.erase(by_path.begin());
    std::shared_ptr<JoinedView>& view = by_path[path];
    if (!view || view->session_.id != info.id || view->session_.processes.size() != info.processes.size()) {
      view = std::make_shared<JoinedView>(info);
    }
    lease.view = view;
  }
  lease.lock = std::unique_lock(lease.view->mutex_);
  try {
    lease.view->update(session, parts);
  } catch (const std::exception&) {
    forget(path);
    throw;
  }
  return lease;
}

void JoinedView::forget(const fs::path& path) {
  const std::scoped_lock lock(views().mutex);
  views().by_path.erase(path);
}

void JoinedView::update(Database& session, const std::vector<fs::path>& parts) {
  database_.execute("BEGIN");
  const SessionInfo own = joiner_->add(session);
  is_live_ = own.live;
  is_out_of_sight_ = own.is_out_of_sight;
  for (const fs::path& path : Parts::unjoined(parts, own)) {
    if (!ended_.contains(Parts::id_of(path))) add_part(path);
  }
  joiner_->finish();
  database_.run("UPDATE session SET outcome = ?", own.outcome);
  database_.execute("COMMIT");
}

void JoinedView::add_part(const fs::path& path) {
  try {
    Database part = open_session(path);
    part.execute("BEGIN");
    const SessionInfo own = joiner_->add(part);
    is_live_ = is_live_ || own.live;
    is_out_of_sight_ = is_out_of_sight_ || own.is_out_of_sight;
    if (own.live || own.is_out_of_sight) return;
  } catch (const UserError& error) {
    // One that is gone has just been folded, and one that is locked is being closed. The next look finds
    // either.
    const auto* of_sqlite = dynamic_cast<const DatabaseError*>(&error);
    if (access(path.c_str(), F_OK) != 0 || (of_sqlite != nullptr && of_sqlite->is_busy())) {
      is_live_ = true;
      return;
    }
    joiner_->add_unreadable(Parts::id_of(path), error.what());
  }
  ended_.insert(Parts::id_of(path));
}

SessionInfo JoinedView::info() {
  SessionInfo info = read_session_info(database_);
  info.numbering = numbering_;
  info.live = is_live_;
  info.is_out_of_sight = is_out_of_sight_ && !is_live_;
  info.complete = info.complete && !is_live_;
  return info;
}

}  // namespace jitscope::storage
