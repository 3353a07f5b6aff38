#include <nlohmann/json.hpp>

#include "app/cli/report.h"
#include "engine/core/clock.h"
#include "engine/core/overloaded.h"

namespace jitscope::cli {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(storage::SessionReader& session, const storage::FunctionRow& function) {
  Json json;
  for_each_field(function.stats, Overloaded{
                                     [&](const char* name, const std::optional<double>& field) {
                                       json[name] = field ? Json(*field) : Json();
                                     },
                                     [&](const char* name, const auto& field) { json[name] = field; },
                                 });
  json["callers"] = session.callers(function.id);
  json["fallbacks"] = Json::array();
  for (const FellBack& why : session.fallbacks(function.id)) {
    json["fallbacks"].push_back({{"file", why.file}, {"line", why.line}, {"reason", why.reason}});
  }
  json["detours"] = Json::array();
  for (const Detour& detour : session.detours(function.id)) {
    json["detours"].push_back({{"kind", detour.kind()},
                               {"file", detour.file},
                               {"line", detour.line},
                               {"reason", detour.reason},
                               {"remedy", detour.remedy},
                               {"count", detour.count},
                               {"seconds", to_seconds(detour.total_ns)}});
  }
  return json;
}

}  // namespace

std::string report_as_json(storage::SessionReader& session) {
  const storage::SessionInfo& info = session.info();
  Json json{{"program", info.program},   {"seconds", to_seconds(info.duration_ns)},
            {"complete", info.complete}, {"live", info.live},
            {"outcome", info.outcome},   {"dropped", info.dropped},
            {"functions", Json::array()}};
  for (const storage::FunctionRow& function : session.functions()) {
    json["functions"].push_back(to_json(session, function));
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace jitscope::cli
