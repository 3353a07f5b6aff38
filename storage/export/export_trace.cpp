#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "storage/export/export.h"
#include "storage/read/function_labels.h"
#include "storage/read/samples.h"

namespace jitscope::storage {
namespace {

/// The process's own number in the trace, so that its track comes first.
constexpr int marks_track = 1;

std::string as_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

double microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

void write_track_name(OutputFile& file, int64_t process, int64_t thread, std::string_view name) {
  file.write(fmt::format(R"(,{}{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                         "\n", process, thread, as_json(name)));
}

void write_calls(SessionReader& session, OutputFile& file) {
  std::map<FunctionId, std::string> names = labels_by_id(session);
  for (auto& [id, name] : names) name = as_json(name);
  const Samples samples = SampleReader().read(session);
  std::set<int64_t> threads;
  std::map<int64_t, int64_t> processes = session.threads();
  session.for_each_chunk([&](int64_t joined_thread, std::span<const Call> calls) {
    const int64_t process = processes[joined_thread];
    const auto thread = static_cast<uint32_t>(joined_thread);
    if (threads.insert(joined_thread).second) {
      write_track_name(file, process, thread, samples.name_of({process, thread}));
    }
    for (const Call& call : calls) {
      file.write(fmt::format(
          ",\n"
          R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"entry":{},"overhead_ns":{},"device":"{}"}}}})",
          names.try_emplace(call.function, R"("unknown")").first->second, name_of(call.side()), process,
          thread, microseconds(call.start_ns), microseconds(call.duration_ns), call.entry, call.overhead_ns,
          call.device.name()));
    }
  });
}

void write_marks(Database& db, OutputFile& file) {
  write_track_name(file, first_process, marks_track, "cache and settings");
  for (Query row = db.query(R"sql(
      SELECT time_ns, 'entry', 'new entry: ' || name,
             signature || coalesce(printf('; compiled in %.1f ms', compile_ns / 1e6), '')
      FROM entries JOIN functions f ON f.id = function_id WHERE NOT inherited
      UNION ALL SELECT time_ns, 'miss', 'miss: ' || name, m.reason FROM misses m JOIN functions ON id = function_id
      UNION ALL SELECT time_ns, 'eviction', 'eviction: ' || name,
                       printf('entry %d, by %s, after %d hits', entry_id, e.reason, e.hits)
      FROM evictions e JOIN functions ON id = function_id
      UNION ALL SELECT time_ns, 'verdict', side || ' serves: ' || name,
                       printf('entry %d: graph %d ns, eager %d ns', entry_id, graph_ns, eager_ns)
      FROM verdicts JOIN functions ON id = function_id
      UNION ALL SELECT time_ns, 'setting', name || '=' || value, trim(origin || ' ' || function) FROM settings
      ORDER BY 1)sql");
       row.next();) {
    int64_t time_ns = 0;
    std::string_view category;
    std::string_view name;
    std::string_view detail;
    row.read(time_ns, category, name, detail);
    file.write(fmt::format(
        ",\n"
        R"({{"ph":"i","s":"t","name":{},"cat":"{}","pid":1,"tid":{},"ts":{:.3f},"args":{{"detail":{}}}}})",
        as_json(name), category, marks_track, microseconds(time_ns), as_json(detail)));
  }
}

void write_entry_counts(Database& db, OutputFile& file) {
  for (Query row = db.query(R"sql(
      SELECT time_ns, name, sum(change) OVER (PARTITION BY function_id ORDER BY time_ns)
      FROM (SELECT time_ns, function_id, 1 AS change FROM entries
            UNION ALL SELECT time_ns, function_id, -1 FROM evictions)
      JOIN functions ON id = function_id)sql");
       row.next();) {
    int64_t time_ns = 0;
    std::string_view name;
    int64_t count = 0;
    row.read(time_ns, name, count);
    file.write(
        fmt::format(",\n"
                    R"({{"ph":"C","name":{},"pid":1,"tid":0,"ts":{:.3f},"args":{{"entries":{}}}}})",
                    as_json(name), microseconds(time_ns), count));
  }
}

}  // namespace

void export_trace(SessionReader& session, OutputFile& file) {
  file.write(fmt::format(
      R"({{"displayTimeUnit":"ns","traceEvents":[{}{{"ph":"M","name":"process_name","pid":1,"args":{{"name":{}}}}})",
      "\n", as_json(session.info().program)));
  for (const ProcessInfo& process : session.info().processes) {
    if (process.id == first_process) continue;
    file.write(fmt::format(R"(,{}{{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", "\n",
                           process.id, as_json(process.label())));
  }
  write_calls(session, file);
  write_marks(session.database(), file);
  write_entry_counts(session.database(), file);
  file.write("\n]}\n");
}

}  // namespace jitscope::storage
