#include "storage/analysis/function_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/reasons/why.h"
#include "storage/format/stored_setting.h"

namespace jitscope::storage {
namespace {

/// What callers waited for entries. A compile in the background holds nobody up, and loading the compiler is
/// nobody's fault.
constexpr std::string_view build_ns = "total(capture_ns + max(coalesce(waited_ns, 0) - setup_ns, 0))";

std::string times(int64_t count) { return count == 1 ? "once" : fmt::format("{} times", count); }
int64_t to_ns(double seconds) { return static_cast<int64_t>(std::clamp(seconds * 1e9, 0.0, 1e18)); }

/// The samples in which a loss shows.
enum class Shows : uint8_t { eagerly, in_graphs, in_builds_or_eagerly };

bool shows_in(Shows where, const SampledTime::Item& item) {
  if (item.kind == TimeKind::jitscope) return where != Shows::eagerly;
  if (where == Shows::in_graphs) return item.kind == TimeKind::graphs;
  return item.is({TimeKind::python, TimeKind::libraries, TimeKind::native});
}

class Examiner {
 public:
  Examiner(SessionReader& session, const FunctionRow& function, SampledTime& sampled,
           std::vector<Finding>& findings)
      : session_(session),
        db_(session.database()),
        id_(function.id),
        stats_(function.stats),
        code_(sampled.code_of(stats_)),
        sampled_(sampled),
        findings_(findings) {}

  void find_costly_choices() {
    find_thrash();
    find_changing_values();
    find_rebuilds_after_callbacks();
    find_wrong_sides();
    find_needless_waits();
    find_unserved_calls();
  }

  void find_work_left_to_python() {
    const std::vector<SideExitRow> side_exits = session_.side_exits(id_);
    for (const SideExitRow& side_exit : side_exits) {
      if (side_exit.count > 1) add_side_exit(side_exit, side_exits);
    }
    if (stats_.graph_calls == 0 && side_exits.empty()) find_why_not_compiled();
  }

 private:
  [[nodiscard]] SampledTime::Items in_its_lines(const SampledTime::Test& test) const {
    return sampled_.in(
        code_, [&](const SampledTime::Item& item) { return stats_.covers(item.line->line) && test(item); });
  }

  /// With a loss that the samples have given.
  Finding& note(std::string kind, int64_t lost_ns, std::string text, std::string remedy) {
    const StackFrame* hottest = SampledTime::hottest_line(in_its_lines([](const SampledTime::Item& item) {
                                  return item.kind != TimeKind::jitscope;
                                })).first;
    return findings_.emplace_back(Finding{.function = id_,
                                          .kind = std::move(kind),
                                          .text = std::move(text),
                                          .remedy = std::move(remedy),
                                          .file = stats_.file,
                                          .line = hottest == nullptr ? stats_.line : hottest->line,
                                          .lost_ns = std::min(lost_ns, to_ns(stats_.total_seconds))});
  }

  /// With a loss that the times of calls have given. It stands unless other findings have claimed that time,
  /// for samples may miss a short one.
  Finding& add(std::string kind, int64_t lost_ns, std::string text, std::string remedy,
               Shows where = Shows::in_builds_or_eagerly) {
    lost_ns = std::min(lost_ns, to_ns(stats_.total_seconds));
    if (lost_ns > 0) {
      const SampledTime::Items items =
          sampled_.beneath(code_, [&](const SampledTime::Item& item) { return shows_in(where, item); });
      const int64_t missed_ns = std::max<int64_t>(0, lost_ns - SampledTime::sampled_ns(items));
      lost_ns = missed_ns + SampledTime::claim(items, lost_ns);
    }
    return note(std::move(kind), lost_ns, std::move(text), std::move(remedy));
  }

  void advise(Finding& finding, std::string_view name, const std::string& value) const {
    Assignment& advised = finding.settings.emplace_back(stored_setting({std::string(name), value}));
    if (setting_named(advised.name).has_function_scope) advised.function = stats_.name;
    finding.remedy = fmt::format("set {}={}{}{}", name, value,
                                 advised.function.empty() ? ""
                                 : stats_.is_loop()       ? " for this loop"
                                                          : " for this function",
                                 finding.remedy);
  }

  void find_thrash() {
    int64_t signatures = 0;
    int64_t nodes = 0;
    Query all = db_.query(
        "SELECT max(signatures), max(nodes) FROM (SELECT count(*) AS signatures, total(nodes) AS nodes FROM "
        "(SELECT process, device, max(nodes) AS nodes FROM entries WHERE function_id = ? GROUP BY process, "
        "reach) "
        "GROUP BY process, device)",
        id_);
    if (all.next()) all.read(signatures, nodes);
    for (Query row = db_.query(fmt::format("SELECT reason, count(*), {} FROM evictions JOIN entries ON id = "
                                           "recompiled_as WHERE evictions.function_id = ? AND reason LIKE "
                                           "'limit%' GROUP BY reason",
                                           build_ns),
                               id_);
         row.next();) {
      std::string limit;
      int64_t count = 0;
      int64_t lost_ns = 0;
      row.read(limit, count, lost_ns);
      Finding& finding =
          add("thrash", lost_ns + lost_to_eager_ns(count),
              fmt::format("an entry that {} had evicted was built again {}", limit, times(count)),
              fmt::format(", to hold all {} signatures", signatures));
      int64_t enough = limit == "limit_count" ? signatures : nodes;
      if (limit == "limit_bytes") {
        enough = db_.integer(
            "SELECT total(bytes) FROM (SELECT process, max(bytes) AS bytes FROM entries GROUP BY process, "
            "function_id, "
            "reach) GROUP BY process ORDER BY 1 DESC");
      }
      advise(finding, limit, std::to_string(enough));
    }
  }

  /// Each first build is put down to the first thing that differed.
  void find_changing_values() {
    for (Query row = db_.query(
             fmt::format("SELECT kind, subject, before, now, file, line, count(DISTINCT process), min(id), "
                         "count(*), {} FROM entries "
                         "JOIN miss_facts ON entry_id = id AND position = 0 WHERE id IN (SELECT min(id) FROM "
                         "entries WHERE function_id = ? GROUP BY process, reach) GROUP BY kind, subject",
                         build_ns),
             id_);
         row.next();) {
      std::string kind;
      Missed::Difference first;
      int64_t processes = 0;
      int64_t entry = 0;
      int64_t count = 0;
      int64_t lost_ns = 0;
      row.read(kind, first.subject, first.before, first.now, first.file, first.line, processes, entry, count,
               lost_ns);
      // A few dtypes or flags are what a cache is for.
      if (count < processes * (kind == "constant" ? 2 : Settings().limit_count)) continue;
      Finding& finding =
          add(kind == "constant" ? "changing value" : "changing fact", lost_ns + lost_to_eager_ns(count),
              fmt::format("a new entry was built {} because {} changed, first {} → {}", times(count),
                          first.subject, first.before, first.now),
              "keep it the same between calls, or move what depends on it out of the function");
      finding.file = first.file;
      finding.line = first.line;
      if (kind != "constant") continue;
      finding.remedy = ", or load a profile from `jitscope tune`, which takes it as an input from the start";
      advise(finding, "dynamic_after", "1");
    }
  }

  void find_rebuilds_after_callbacks() {
    const int64_t places = stats_.callbacks + stats_.graph_breaks;
    Query row = db_.query(
        "SELECT total(later_graphs - ?2), total(later_ns * (later_graphs - ?2) / later_graphs) FROM entries "
        "WHERE function_id = ?1 AND later_graphs > ?2 + 1",
        id_, places);
    int64_t count = 0;
    int64_t lost_ns = 0;
    if (row.next()) row.read(count, lost_ns);
    // Some of that was in the background, where it held nobody up.
    if (!sampled_.empty()) {
      lost_ns = SampledTime::claim(in_its_lines(&SampledTime::Item::is_building), lost_ns);
    }
    Finding& finding =
        note("changing value", lost_ns,
             fmt::format("the code after its callbacks and graph breaks was built again {}, because what "
                         "reaches it changes",
                         times(count)),
             ", which helps if that is a size or a number");
    finding.is_at_most = true;
    advise(finding, "dynamic_after", "1");
  }

  void find_needless_waits() {
    const int64_t waited_ns = db_.integer(
        "SELECT total(waited_ns - setup_ns) FROM entries WHERE function_id = ? AND waited_ns > 0 AND NOT "
        "inherited AND device = ?",
        id_, stats_.device);
    const double ran_seconds = seconds_on(Side::graph);
    // Unless eager is a hundred times slower.
    if (stats_.speedup || stats_.compiles > 1 || to_seconds(waited_ns) < 100 * ran_seconds) return;
    Finding& finding =
        add("needless compile", waited_ns,
            fmt::format("it waited for a graph that then ran for only {}", format_duration(ran_seconds)), "");
    finding.is_at_most = true;
    advise(finding, "mode", "auto");
  }

  /// On the device of its latest call, which its speed-up is of.
  [[nodiscard]] int64_t summary_of(std::string_view column, Side side) const {
    return db_.integer(
        fmt::format("SELECT {} FROM call_summaries WHERE function_id = ? AND device = ? AND side = ?",
                    column),
        id_, stats_.device, name_of(side));
  }
  [[nodiscard]] double seconds_on(Side side) const { return to_seconds(summary_of("total_ns", side)); }
  [[nodiscard]] int64_t calls_on(Side side) const { return summary_of("calls", side); }

  /// What that many of its eager calls would have gained as graphs.
  [[nodiscard]] int64_t lost_to_eager_ns(int64_t calls) const {
    const double share =
        std::min(1.0, static_cast<double>(calls) / std::max(1.0, static_cast<double>(calls_on(Side::eager))));
    // By the median, because a few calls may have waited for the compiles of what they call.
    const double usual_seconds =
        stats_.eager_seconds.value_or(0) * static_cast<double>(calls_on(Side::eager));
    return to_ns(std::min(seconds_on(Side::eager), usual_seconds) * share *
                 (1 - 1 / stats_.speedup.value_or(1)));
  }

  void find_wrong_sides() {
    // Its speed-up rests on a call or two.
    if (stats_.verdict == Verdict::undecided) return;
    const double speedup = stats_.speedup.value_or(1);
    if (speedup < 1) {
      const int64_t built_ns = db_.integer(
          fmt::format("SELECT {} FROM entries WHERE function_id = ? AND device = ? AND NOT inherited",
                      build_ns),
          id_, stats_.device);
      advise(add("graph loses", to_ns(seconds_on(Side::graph) * (1 - speedup)) + built_ns,
                 fmt::format("its graph takes {:.2f}× as long as eager, and was compiled and run {}",
                             1 / speedup, times(calls_on(Side::graph))),
                 "", Shows::in_graphs),
             "mode", "eager");
      return;
    }
    // Those that missed are put down to the cache.
    const int64_t missed_elsewhere =
        db_.integer("SELECT count(*) FROM entries WHERE function_id = ? AND device != ? AND NOT inherited",
                    id_, stats_.device);
    const int64_t calls = calls_on(Side::eager) - stats_.misses + missed_elsewhere;
    const std::string text = fmt::format("it ran eagerly {} where its graph would have been {:.2f}× as fast",
                                         times(calls), speedup);
    if (stats_.verdict == Verdict::eager) {
      advise(add("eager serves", lost_to_eager_ns(calls), text, "", Shows::eagerly), "mode", "graph");
    } else {
      add("learning", lost_to_eager_ns(calls), text,
          "load a profile from `jitscope tune`, which skips the trials, though not the first compile",
          Shows::eagerly)
          .needs_tuner = true;
    }
  }

  void find_unserved_calls() {
    const int64_t unserved =
        stats_.misses -
        db_.integer("SELECT count(*) FROM entries WHERE function_id = ? AND NOT inherited", id_);
    // A size cap takes old entries away, but not their misses.
    if (unserved <= 0 || stats_.calls <= 0 || session_.info().folded_ns > 0) return;
    const double share = static_cast<double>(unserved) / static_cast<double>(stats_.calls);
    Finding& finding = add(
        "not compiling", to_ns(stats_.self_seconds * share),
        fmt::format("{} calls fitted no entry and ran eagerly, because no more compiles could be afforded",
                    unserved),
        "run `jitscope tune` to find limits under which it pays", Shows::eagerly);
    finding.is_at_most = finding.needs_tuner = true;
  }

  /// The trips, by their share of the function's, and what a graph could have made of Python's part.
  int64_t claim_for(const SideExitRow& side_exit, const std::vector<SideExitRow>& all) {
    double trips = 0;
    for (const SideExitRow& each : all) trips += static_cast<double>(each.count);
    const SampledTime::Items in_the_engine =
        in_its_lines([](const SampledTime::Item& item) { return item.kind == TimeKind::jitscope; });
    const double share = static_cast<double>(side_exit.count) / trips;
    const auto trips_ns =
        static_cast<int64_t>(share * static_cast<double>(SampledTime::sampled_ns(in_the_engine)));
    // A callback that takes long is NumPy's own work, which would stay.
    const bool is_mostly_work = side_exit.is_callback && side_exit.total_ns / side_exit.count > long_visit_ns;
    const SampledTime::Items in_python = sampled_.beneath(code_, [&](const SampledTime::Item& item) {
      const bool is_its_line = item.line->file == side_exit.file && item.line->line == side_exit.line;
      const bool follows = !side_exit.is_callback && item.line->file == stats_.file &&
                           item.line->first_line == code_.second && stats_.covers(item.line->line);
      return (is_its_line || follows) && !is_mostly_work && item.could_be_compiled();
    });
    return SampledTime::claim(in_the_engine, std::min(trips_ns, long_visit_ns * side_exit.count)) +
           SampledTime::claim(in_python, side_exit.total_ns);
  }

  void add_side_exit(const SideExitRow& side_exit, const std::vector<SideExitRow>& all) {
    Finding& finding =
        note(std::string(side_exit.kind()), sampled_.empty() ? side_exit.total_ns : claim_for(side_exit, all),
             fmt::format("a {} was taken {}: {}", side_exit.kind(), times(side_exit.count), side_exit.reason),
             side_exit.remedy);
    finding.file = side_exit.file;
    finding.line = side_exit.line;
    // Some of it may be work that Python must do anyway.
    finding.is_at_most = true;
    if (!makes_the_graph_lose(side_exit, all)) return;
    finding.lost_ns += SampledTime::claim(in_its_lines(&SampledTime::Item::could_be_compiled));
    finding.text = fmt::format("a {} makes its graph lose, so the whole {} runs in CPython: {}",
                               side_exit.kind(), stats_.is_loop() ? "loop" : "function", side_exit.reason);
  }

  /// The commonest one does, if it is in a loop and does little work of its own.
  [[nodiscard]] bool makes_the_graph_lose(const SideExitRow& side_exit,
                                          const std::vector<SideExitRow>& all) const {
    constexpr int64_t least_trips_in_a_call = 8;
    constexpr double clear_win = 1.25;
    return stats_.verdict == Verdict::eager && stats_.speedup.value_or(clear_win) < clear_win &&
           &side_exit == &*std::ranges::max_element(all, {}, &SideExitRow::count) &&
           side_exit.total_ns / side_exit.count <= long_visit_ns &&
           (ends_the_graph(side_exit) ||
            side_exit.count >=
                (stats_.is_loop() ? stats_.graph_calls / 2 : stats_.graph_calls * least_trips_in_a_call));
  }

  /// Then a call takes it only once, even in a loop, as on a busy machine.
  [[nodiscard]] bool ends_the_graph(const SideExitRow& side_exit) const {
    return std::ranges::any_of(session_.fallbacks(id_), [&](const FallbackRow& why) {
      return why.code == Why::continuation_over_budget && why.line == side_exit.line;
    });
  }

  void find_why_not_compiled() {
    std::vector<FallbackRow> reasons = session_.fallbacks(id_);
    std::erase_if(reasons, [](const FallbackRow& why) { return why.kind != Fallback::Kind::cpython; });
    if (reasons.empty()) return;
    const SampledTime::Items items = in_its_lines(&SampledTime::Item::could_be_compiled);
    Finding& finding =
        note("not compiled", sampled_.empty() ? to_ns(stats_.self_seconds) : SampledTime::claim(items),
             "it ran in CPython: " + reasons[0].reason,
             "move its array work into a function that does without this");
    const std::optional<Why> code = reasons[0].code;
    if (code == Why::debugger || code == Why::starts_debugger) finding.remedy = row_of(*code).remedy;
    if (code == Why::over_limit_size || code == Why::over_limit_bytes) {
      finding.remedy = ", or raise it";
      advise(finding, code == Why::over_limit_size ? "limit_size" : "limit_bytes", "0");
    }
    finding.is_at_most = true;
    if (reasons[0].file.empty()) return;
    if (!items.empty() && finding.line != reasons[0].line) {
      finding.text += fmt::format("; its hottest line is {}", finding.line);
    }
    finding.file = reasons[0].file;
    finding.line = reasons[0].line;
  }

  SessionReader& session_;
  Database& db_;
  FunctionId id_;
  const FunctionStats& stats_;
  SampledTime::Code code_;
  SampledTime& sampled_;
  std::vector<Finding>& findings_;
};

}  // namespace

void find_costly_choices(SessionReader& session, const FunctionRow& function, SampledTime& sampled,
                         std::vector<Finding>& findings) {
  Examiner(session, function, sampled, findings).find_costly_choices();
}

void find_work_left_to_python(SessionReader& session, const FunctionRow& function, SampledTime& sampled,
                              std::vector<Finding>& findings) {
  Examiner(session, function, sampled, findings).find_work_left_to_python();
}

}  // namespace jitscope::storage
