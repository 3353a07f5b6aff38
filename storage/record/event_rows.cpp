#include "storage/record/event_rows.h"
#include "storage/format/pattern_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace jitscope::storage {
namespace {

struct RowWriter {
  Database& db;
  SourceKeeper& sources;
  FunctionId function;
  int64_t start_ns;
  int64_t time;
  int64_t process;

  void operator()(const EntryAdded& added) const {
    db.run(
        "UPDATE evictions SET recompiled_as = ? WHERE entry_id = "
        "(SELECT max(id) FROM entries WHERE function_id = ? AND reach = ? AND process = ?)",
        added.entry, function, added.reach, process);
    db.run(
        "INSERT OR IGNORE INTO entries (id, function_id, time_ns, signature, nodes, capture_ns, bytes, "
        "reach, inherited, seat, graph, device, process, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?, ?1)",
        added.entry, function, time, added.signature, added.nodes, added.capture_ns, added.bytes, added.reach,
        added.inherited, added.mask_bit, added.graph, added.device.name(), process);
    const int64_t capture_ns = added.inherited ? 0 : added.capture_ns;
    add_build(added.entry, "capture", time - capture_ns, capture_ns, added.nodes, added.bytes);
    for (size_t position = 0; position < added.guards.size(); ++position) {
      const auto& [subject, fact, file, line] = added.guards[position];
      db.run("INSERT OR IGNORE INTO guards VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", added.entry, position,
             subject, fact, file, line);
      sources.keep(file);
    }
    for (const FunctionId callee : added.inlined) {
      db.run("INSERT INTO inlined VALUES (?, ?)", added.entry, callee);
    }
  }

  void operator()(const EntryCompiled& compiled) const {
    db.run(
        "UPDATE entries SET compile_ns = ?, waited_ns = ?, setup_ns = ?, kernels = ?, bytes = bytes + ?, "
        "error = nullif(?, '') WHERE id = ?",
        compiled.compile_ns, compiled.waited_ns, compiled.setup_ns, compiled.kernels, compiled.code_bytes,
        compiled.error.text(), compiled.entry);
    add_build(compiled.entry, "compile", compiled.inherited ? time : compiled.start_ns - start_ns,
              compiled.inherited ? 0 : compiled.compile_ns, 0, compiled.code_bytes);
  }

  void operator()(const EntryGrew& grew) const {
    db.run(
        "UPDATE entries SET nodes = nodes + ?1, bytes = bytes + ?2, compile_ns = compile_ns + ?3, "
        "later_ns = later_ns + ?3, later_graphs = later_graphs + (?4 != ''), graph = graph || ?4 WHERE id = "
        "?5",
        grew.nodes, grew.bytes, grew.compile_ns, grew.graph, grew.entry);
    add_build(grew.entry, "growth", grew.start_ns - start_ns, grew.compile_ns, grew.nodes, grew.bytes);
  }

  void operator()(const Missed& miss) const {
    std::string reason;
    for (size_t position = 0; position < miss.differences.size(); ++position) {
      const Missed::Difference& each = miss.differences[position];
      reason += (reason.empty() ? "" : "; ") + each.text();
      db.run("INSERT OR IGNORE INTO miss_facts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", miss.added, position,
             each.kind_name(), each.subject, each.before, each.now, each.file, each.line);
    }
    db.run("INSERT OR IGNORE INTO misses VALUES (?, ?, ?, ?, ?)", miss.added, time, function, miss.nearest,
           reason);
  }

  void operator()(const GuardsFailed& failed) const {
    for (const auto& [guard, count] : failed.counts) {
      db.run("UPDATE guards SET failures = failures + ? WHERE entry_id = ? AND position = ?", count.failures,
             guard.first, guard.second);
      db.run("INSERT OR IGNORE INTO guard_failures VALUES (?, ?, ?, ?, ?)", guard.first, time, guard.second,
             count.failures, count.in_turn);
    }
  }

  void operator()(const GuardsTimed& timed) const {
    for (size_t position = 0; position < timed.each_ns.size(); ++position) {
      db.run("UPDATE guards SET cost_ns = ? WHERE entry_id = ? AND position = ?", timed.each_ns[position],
             timed.entry, position);
    }
  }

  void operator()(const GraphOutlined& outlined) const {
    const auto& [entry, part, outline] = outlined;
    for (size_t position = 0; position < outline.nodes.size(); ++position) {
      const Outline::Node& node = outline.nodes[position];
      db.run("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", entry, part, position,
             Outline::Node::kind_names[static_cast<size_t>(node.kind)], node.block, node.label, node.type,
             fmt::format("{}", fmt::join(node.operands, " ")), node.file, node.line, node.task);
      sources.keep(node.file);
    }
    for (const auto& [number, name, code, machine_code, architecture, source] : outline.tasks) {
      db.run("INSERT OR IGNORE INTO tasks VALUES (?, ?, ?, ?, 0, 0, ?, ?, ?, ?, 0, 0, 0, 0)", entry, part,
             number, name, code, Blob{machine_code}, architecture, source);
    }
  }

  void operator()(const TasksTimed& timed) const {
    for (size_t task = 0; task < timed.total_ns.size(); ++task) {
      const auto [launches, bytes, operations, item_bytes] =
          timed.totals.empty() ? TaskTotals{} : timed.totals[task];
      db.run(
          "UPDATE tasks SET runs = ?, total_ns = ?, launches = ?, bytes = ?, operations = ?, item_bytes = ? "
          "WHERE entry_id = ? AND part = ? AND task = ?",
          timed.runs, timed.total_ns[task], launches, bytes, operations, item_bytes, timed.entry, timed.part,
          task);
    }
  }

  void operator()(const TaskTuned& tuned) const {
    for (size_t position = 0; position < tuned.tried.size(); ++position) {
      const auto& [schedule, ratio, is_kept] = tuned.tried[position];
      db.run("INSERT OR REPLACE INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", tuned.entry,
             tuned.part, tuned.task, position, tuned.digest, schedule.vector_bits, schedule.unrolling,
             schedule.chunk_name(), ratio, is_kept);
    }
    db.run("UPDATE tasks SET machine_code = ? WHERE entry_id = ? AND part = ? AND task = ?",
           Blob{tuned.machine_code}, tuned.entry, tuned.part, tuned.task);
  }

  void operator()(const BytecodeListed& listed) const {
    for (const auto& [offset, line, name, argument] : listed.instructions) {
      db.run("INSERT OR IGNORE INTO bytecode VALUES (?, ?, ?, ?, ?)", function, offset, line, name, argument);
    }
  }

  void operator()(const Sampled& sample) const {
    db.run("INSERT INTO timings VALUES (?, ?, ?, ?, ?, ?)", time, function, sample.entry, sample.size_class,
           name_of(sample.side), sample.duration_ns);
  }

  void operator()(const Decided& verdict) const {
    db.run("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", time, function, verdict.entry,
           verdict.device, verdict.size_class, name_of(verdict.side), verdict.graph_ns, verdict.eager_ns,
           verdict.adj_coef, verdict.eager_contains_compiled, name_of(verdict.basis));
  }

  void operator()(const Evicted& victim) const {
    db.run("INSERT OR IGNORE INTO evictions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)", victim.entry, time,
           function, victim.cause, victim.hits, victim.nodes, victim.bytes, victim.was_covered,
           victim.choice);
  }

  void operator()(const Fallback& why) const {
    db.run("INSERT INTO fallbacks VALUES (?, ?, ?, ?, ?, ?, ?)", time, function, why.file, why.line,
           why.reason.text(), name_of(why.reason.code()), name_of(why.kind));
    sources.keep(why.file);
  }

  void operator()(const SideExitTaken& taken) const {
    const Fallback& place = taken.exit.place;
    db.run("INSERT OR REPLACE INTO detours VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", function,
           side_exit_kind(taken.exit.is_callback), place.file, place.line, place.reason.text(),
           taken.remedy(), taken.count, taken.total_ns, name_of(place.reason.code()));
    sources.keep(place.file);
  }

  void operator()(const OpsRan& ran) const {
    for (const auto& [owner, op, backend, fallback, counts] : ran.rows) {
      db.run("INSERT INTO ops VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", time, owner, op, backend,
             fallback.text(), counts.calls, counts.total_ns, counts.compile_ns, counts.hits, counts.misses,
             counts.casts, counts.transfers);
    }
  }

  /// The function's totals have them.
  void operator()(const CallsInlined& /*inlined*/) const {}

  void operator()(const DeviceWorked& worked) const {
    const DeviceCounts& counts = worked.counts;
    db.run("INSERT INTO device_work VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", time, function,
           worked.device.name(), name_of(worked.side), worked.calls, counts.transfer_ns, counts.launch_ns,
           counts.kernel_ns, counts.transfers, counts.transfer_bytes, counts.launches, counts.replays,
           counts.host_fallbacks);
  }

  void operator()(const PrecisionSampled& sample) const {
    db.run("INSERT INTO precision_samples VALUES (?, ?, ?, ?, ?, ?, ?)", time, function, sample.entry,
           name_of(sample.precision), sample.error, sample.mixed_ns, sample.full_ns);
  }

  void operator()(const SettingChange& change) const {
    const auto& [name, value, scope, device] = change.assignment;
    db.run("INSERT INTO settings VALUES (?, ?, ?, ?, ?, ?)", time, name, value, scope, device,
           name_of(change.origin));
  }

  void operator()(const Journaled& journaled) const {
    const std::string packed = encode_input(journaled.input, pattern_saver(db));
    db.run("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)", process, journaled.tick,
           journaled.time_ns - start_ns, journaled.function, kind_of(journaled.input), Blob{packed});
  }

  void operator()(const CallSchema& schema) const {
    const std::string packed = encode_schema(schema, pattern_saver(db));
    db.run("INSERT OR IGNORE INTO forms VALUES (?, ?, ?)", schema.id, function, Blob{packed});
  }

  void operator()(const FunctionInfo& info) const { sources.keep(info.file); }

  void operator()(const FunctionStatus& status) const {
    db.run("INSERT INTO standings VALUES (?, ?, ?, ?)", time, function, name_of(status.verdict),
           status.text());
  }

  void add_build(EntryId entry, std::string_view kind, int64_t began_ns, int64_t duration_ns, int64_t nodes,
                 int64_t bytes) const {
    db.run("INSERT INTO builds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", time, function, entry, kind, began_ns,
           duration_ns, nodes, bytes);
  }
};

}  // namespace

void write_event(Database& session, SourceKeeper& sources, const Event& event, int64_t start_ns,
                 int64_t process) {
  std::visit(RowWriter{session, sources, event.function, start_ns, event.time_ns - start_ns, process},
             event.what);
}

}  // namespace jitscope::storage
