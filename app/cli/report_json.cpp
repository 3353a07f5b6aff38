#include "app/cli/device_report.h"
#include "app/cli/json_output.h"
#include "app/cli/op_report.h"
#include "app/cli/process_report.h"
#include "app/cli/report.h"
#include "app/cli/time_report.h"
#include "engine/core/clock.h"
#include "storage/analysis/review.h"
#include "storage/read/function_labels.h"

namespace jitscope::cli {
namespace {

Json describe(storage::SessionReader& session, const storage::FunctionRow& function,
              const std::map<FunctionId, std::string>& labels) {
  Json json = to_json(function.stats);
  json["callers"] = Json::array();
  for (const FunctionId caller : session.callers(function.id)) json["callers"].push_back(labels.at(caller));
  json["fallbacks"] = Json::array();
  for (const storage::FallbackRow& why : session.fallbacks(function.id)) {
    json["fallbacks"].push_back({{"file", why.file}, {"line", why.line}, {"reason", why.reason}});
  }
  json["detours"] = Json::array();
  for (const storage::SideExitRow& side_exit : session.side_exits(function.id)) {
    json["detours"].push_back({{"kind", side_exit.kind()},
                               {"file", side_exit.file},
                               {"line", side_exit.line},
                               {"reason", side_exit.reason},
                               {"remedy", side_exit.remedy},
                               {"count", side_exit.count},
                               {"seconds", to_seconds(side_exit.total_ns)}});
  }
  return json;
}

Json entries_of(storage::SessionReader& session, FunctionId function) {
  Json entries = Json::array();
  for (const storage::EntryRow& entry : session.entries(function, INT64_MAX)) {
    const storage::ProcessInfo* process = session.info().find_process(entry.process);
    entries.push_back({{"number", entry.number},
                       {"pid", process != nullptr ? Json(process->pid) : Json()},
                       {"device", entry.device},
                       {"signature", entry.signature},
                       {"hits", entry.hits},
                       {"nodes", entry.nodes},
                       {"bytes", entry.bytes},
                       {"pinned", entry.is_pinned},
                       {"evicted_by", entry.evicted_by ? Json(*entry.evicted_by) : Json()}});
  }
  return entries;
}

Json describe(const storage::Finding& finding) {
  Json settings = Json::object();
  for (const Assignment& each : finding.settings) settings[each.name] = each.value;
  return {{"function", finding.function_name},
          {"kind", finding.kind},
          {"seconds", to_seconds(finding.lost_ns)},
          {"at_most", finding.is_at_most},
          {"file", finding.file},
          {"line", finding.line},
          {"text", finding.text},
          {"remedy", finding.remedy},
          {"settings", settings}};
}

Json describe(const storage::Savings::Part& part) {
  return {{"seconds", to_seconds(part.saved.ns)},
          {"low_seconds", to_seconds(part.saved.low_ns())},
          {"high_seconds", to_seconds(part.saved.high_ns())},
          {"uncompared_calls", part.uncompared_calls}};
}

Json heading_as_json(const storage::SessionInfo& info) {
  return {{"program", info.program},           {"seconds", to_seconds(info.duration_ns)},
          {"complete", info.complete},         {"live", info.live},
          {"outcome", info.outcome},           {"dropped", info.dropped},
          {"folded_calls", info.folded_calls}, {"functions", Json::array()}};
}

}  // namespace

std::string report_as_json(storage::SessionReader& session, bool with_entries) {
  const storage::Samples samples = storage::SampleReader().read(session);
  const storage::Review review = storage::review_session(session, samples);
  Json json = heading_as_json(session.info());
  json.erase("functions");
  add_time(json, session, samples, review);
  json["functions"] = Json::array();
  const std::vector<storage::DeviceUse> uses = storage::read_device_uses(session.database());
  const std::map<FunctionId, std::string> labels = storage::labels_by_id(session);
  for (const storage::FunctionRow& function : session.functions()) {
    Json& own = json["functions"].emplace_back(describe(session, function, labels));
    own["devices"] = device_uses_as_json(uses, function.id);
    if (with_entries) own["cache_entries"] = entries_of(session, function.id);
  }
  json["devices"] = devices_as_json(storage::read_devices(session.database()));
  json["processes"] = processes_as_json(session.info());
  add_ops(json, session);
  json["saved"] = review.savings ? describe(review.savings->whole) : Json();
  json["findings"] = Json::array();
  for (const storage::Finding& finding : review.findings) {
    json["findings"].push_back(describe(finding));
  }
  return printed(json);
}

std::string replay_as_json(storage::SessionReader& session, const replay::Outcome& outcome) {
  Json json = heading_as_json(session.info());
  json["seconds"] = json["wall_seconds"] = to_seconds(outcome.duration_ns);
  json["margin_seconds"] = to_seconds(outcome.margin_ns);
  for (const replay::Outcome::Function& function : outcome.functions) {
    Json& own = json["functions"].emplace_back(to_json(function.stats));
    own["margin_seconds"] = to_seconds(function.margin_ns);
    own["estimated_calls"] = function.estimated_calls;
    own["estimated_entries"] = function.estimated_entries;
    own["unknowns"] = function.unknowns;
  }
  json["predicted"] = true;
  json["peak_bytes"] = outcome.peak_bytes;
  json["reproduced"] = outcome.is_reproduction
                           ? Json{{"decisions", outcome.decisions}, {"differences", outcome.differences}}
                           : Json();
  json["unknowns"] = outcome.unknowns;
  return printed(json);
}

}  // namespace jitscope::cli
