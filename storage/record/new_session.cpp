#include "storage/record/new_session.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <tuple>

#include "engine/core/hardware.h"
#include "engine/policy/policy.h"
#include "storage/format/session_access.h"
#include "storage/record/session_draft.h"

namespace jitscope::storage {
namespace {

std::string host_name() {
  utsname names{};
  return uname(&names) == 0 ? names.nodename : "";
}

}  // namespace

Database create_session(const std::filesystem::path& path, SessionInfo info, bool overwrite) {
  if (info.id.empty()) info.id = new_session_id();
  if (info.started_ns == 0) info.started_ns = now_since_1970_ns();
  info.hardware = describe_hardware();
  info.policy_version = Policy::version;
  info.processes.resize(1);
  ProcessInfo& own = info.processes[0];
  std::tie(own.recording, own.host, own.hardware, own.pid) =
      std::tuple(info.id, host_name(), info.hardware, getpid());

  SessionDraft draft(path, overwrite);
  RecorderClaim claim(draft.file());
  // A program may start thousands of children, and each empty table takes a page.
  if (own.is_child) draft.database().execute("PRAGMA page_size = 1024");
  set_up_session(draft.database(), info, claim.vantage());
  draft.database().execute("PRAGMA journal_mode = WAL");
  claim.take(draft.file());
  draft.publish();

  Database session = std::move(claim).connect(path, own.is_child);
  session.execute("PRAGMA secure_delete = OFF");
  return session;
}

}  // namespace jitscope::storage
