#include "storage/read/session_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"
#include "storage/format/call_chunk.h"
#include "storage/format/schema.h"
#include "storage/format/size_cap.h"
#include "storage/format/stored_setting.h"
#include "storage/join/joined_view.h"
#include "storage/join/parts.h"

namespace jitscope::storage {
namespace {

std::vector<std::string> strings_from(Query rows) {
  std::vector<std::string> strings;
  while (rows.next()) rows.read(strings.emplace_back());
  return strings;
}

Origin origin_named(std::string_view name) {
  for (const Origin origin : {Origin::profile, Origin::environment, Origin::command_line, Origin::live}) {
    if (name_of(origin) == name) return origin;
  }
  return Origin::program;
}

}  // namespace

struct SessionReader::Joined : JoinedView::Lease {};

SessionReader::SessionReader(const std::filesystem::path& path) : file_(open_session(path)) {
  const SessionInfo alone = read_session_info(file_);
  const Parts parts(path, alone.id);
  try {
    const bool has_parts = !parts.list().empty();
    if (!alone.live && !alone.is_out_of_sight) parts.fold_into(file_);
    if (has_parts && parts.list().empty()) shrink_to_cap(file_, alone.size_cap);
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch): the view joins them, and says what it lacks.
  }
  // A fold after this listing is in the snapshot, or else leaves the view marked as live.
  const std::vector<std::filesystem::path> listed = parts.list();
  file_.execute("BEGIN");
  info_ = read_session_info(file_);
  if (Parts::unjoined(listed, info_).empty()) {
    JoinedView::forget(path);
    return;
  }
  joined_ = std::make_unique<Joined>(JoinedView::of(path, file_, listed));
  session_ = &joined_->view->database();
  info_ = joined_->view->info();
}

SessionReader::SessionReader(Database session) : file_(std::move(session)) {
  file_.execute("BEGIN");
  info_ = read_session_info(file_);
}

SessionReader::~SessionReader() {
  file_.try_execute("COMMIT");
  if (!info_.live) make_self_contained(file_);
}

std::vector<FunctionRow> SessionReader::functions() {
  std::vector<FunctionRow> functions;
  for (Query row = session_->query("SELECT id, " + stats_columns() +
                                   " FROM functions ORDER BY self_seconds DESC, id");
       row.next();) {
    FunctionRow& function = functions.emplace_back();
    row.read(function.id);
    for_each_field(function.stats, [&](const char* /*name*/, auto& field) { row.read(field); });
  }
  return functions;
}

void SessionReader::expect_recording(const SessionInfo& before) const {
  if (info().id != before.id) {
    throw UserError("The file now holds another recording. Open it again to see that.");
  }
}

bool SessionReader::has_function(const std::string& name) {
  return name.empty() || std::ranges::any_of(functions(), [&](const FunctionRow& row) {
           return scope_covers(name, row.stats.module, row.stats.name) ||
                  scope_covers(name, row.stats.module, function_around(row.stats.name));
         });
}

std::vector<FunctionId> SessionReader::callers(FunctionId function) {
  std::vector<FunctionId> found;
  Query row = session_->query(
      "SELECT id FROM callers JOIN functions ON id = parent_id WHERE function_id = ? "
      "ORDER BY total_ns DESC",
      function);
  while (row.next()) row.read(found.emplace_back());
  return found;
}

std::vector<FallbackRow> SessionReader::fallbacks(FunctionId function) {
  std::vector<FallbackRow> found;
  for (Query row = session_->query(
           "SELECT DISTINCT file, line, reason, code, kind FROM fallbacks WHERE function_id = ?", function);
       row.next();) {
    FallbackRow& why = found.emplace_back();
    std::string_view code;
    std::string_view kind;
    row.read(why.file, why.line, why.reason, code, kind);
    why.code = why_named(code);
    why.kind = fallback_kind_named(kind);
  }
  return found;
}

std::vector<SideExitRow> SessionReader::side_exits(FunctionId function) {
  std::vector<SideExitRow> found;
  for (Query row = session_->query(
           "SELECT kind = 'callback', file, line, reason, remedy, count, total_ns FROM detours "
           "WHERE function_id = ? ORDER BY total_ns DESC",
           function);
       row.next();) {
    SideExitRow& side_exit = found.emplace_back();
    row.read(side_exit.is_callback, side_exit.file, side_exit.line, side_exit.reason, side_exit.remedy,
             side_exit.count, side_exit.total_ns);
  }
  return found;
}

std::vector<EntryRow> SessionReader::entries(FunctionId function, int64_t most) {
  std::vector<EntryRow> found;
  Query row = session_->query(R"sql(
      SELECT id, number, process, signature, entries.device, entries.hits, compile_ns, evictions.reason,
             entries.nodes, entries.bytes,
             'pin' IS (SELECT name FROM commands WHERE name IN ('pin', 'unpin') AND value = entries.id
                       AND outcome = 'applied' ORDER BY commands.id DESC),
             side, graph_ns, eager_ns, adj_coef, eager_contains_compiled
      FROM entries
      LEFT JOIN evictions ON evictions.entry_id = id
      LEFT JOIN verdicts ON verdicts.rowid = (SELECT max(rowid) FROM verdicts WHERE entry_id = id)
      WHERE entries.function_id = ?
      ORDER BY evictions.reason IS NOT NULL, entries.hits DESC, id
      LIMIT ?)sql",
                              function, most);
  while (row.next()) {
    EntryRow& entry = found.emplace_back();
    std::optional<std::string> side;
    row.read(entry.id, entry.number, entry.process, entry.signature, entry.device, entry.hits,
             entry.compile_ns, entry.evicted_by, entry.nodes, entry.bytes, entry.is_pinned, side);
    if (!side) continue;
    Decided& verdict = entry.verdict.emplace(Decided{entry.id, side_named(*side)});
    row.read(verdict.graph_ns, verdict.eager_ns, verdict.adj_coef, verdict.eager_contains_compiled);
  }
  return found;
}

EntryId SessionReader::entry_numbered(EntryId number, int64_t pid) {
  const int64_t id = session_->integer(
      "SELECT entries.id FROM entries JOIN processes ON processes.id = process WHERE number = ?1 AND iif(?2, "
      "pid = ?2, process = 1)",
      number, pid);
  // A command to a session that has ended fails for that reason.
  if (id != 0 || !info_.live) return static_cast<EntryId>(id);
  throw UserError(fmt::format("there is no entry {}{}; `jitscope report --entries` lists them", number,
                              pid == 0 ? "" : fmt::format(" in process {}", pid)));
}

std::vector<std::string> SessionReader::miss_reasons(FunctionId function, int64_t most) {
  return strings_from(session_->query(
      "SELECT reason FROM misses WHERE function_id = ? ORDER BY rowid DESC LIMIT ?", function, most));
}

std::vector<TimedSetting> SessionReader::settings() {
  std::vector<TimedSetting> found;
  for (Query row = session_->query(
           "SELECT time_ns, name, value, function, device, origin FROM settings ORDER BY rowid");
       row.next();) {
    int64_t time_ns = 0;
    Assignment stored;
    std::string origin;
    row.read(time_ns, stored.name, stored.value, stored.function, stored.device, origin);
    found.push_back({time_ns, {stored_setting(stored), origin_named(origin)}});
  }
  return found;
}

std::map<int64_t, int64_t> SessionReader::threads() {
  std::map<int64_t, int64_t> processes;
  for (Query row = session_->query("SELECT DISTINCT thread, process FROM call_chunks"); row.next();) {
    int64_t thread = 0;
    row.read(thread);
    row.read(processes[thread]);
  }
  return processes;
}

void SessionReader::for_each_chunk(const std::function<void(int64_t, std::span<const Call>)>& visit) {
  for (Query row = session_->query("SELECT thread, data FROM call_chunks ORDER BY id"); row.next();) {
    int64_t thread = 0;
    std::string_view packed;
    row.read(thread, packed);
    std::vector<Call> calls;
    std::vector<int64_t> values;
    decode_calls(packed, calls, values);
    visit(thread, calls);
  }
}

}  // namespace jitscope::storage
