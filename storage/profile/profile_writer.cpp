#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "storage/profile/profile_file.h"

namespace jitscope::storage {
namespace {

using Json = nlohmann::ordered_json;

void add_settings(Json& owner, const std::vector<Assignment>& assignments) {
  owner["settings"] = Json::object();
  for (const Assignment& each : assignments) {
    const Json literal = Json::parse(each.value, nullptr, false);
    Json& scope = each.device.empty() ? owner["settings"] : owner["devices"][each.device];
    scope[each.name] = literal.is_discarded() ? Json(each.value) : literal;
  }
}

Json to_json(const KeptVerdict& verdict) {
  Json json{{"signature", verdict.kind},
            {"device", verdict.device},
            {"size_class", verdict.size_class},
            {"side", name_of(verdict.side)}};
  for (const Side side : {Side::graph, Side::eager}) {
    if (verdict.median_ns[side] > 0) json[fmt::format("{}_ns", name_of(side))] = verdict.median_ns[side];
  }
  json["adj_coef"] = verdict.adj_coef;
  return json;
}

}  // namespace

std::string format_profile(const Profile& profile) {
  Json json{{"format", "jitscope profile"},
            {"version", profile.schedules.empty() ? 1 : profile_format_version},
            {"hardware", profile.hardware}};
  add_settings(json, profile.settings);
  json["functions"] = Json::object();
  for (const Profile::Function& function : profile.functions) {
    Json& own = json["functions"][function.name];
    own["code"] = function.code;
    add_settings(own, function.advice.settings);
    own["widen"] = function.advice.widen;
    own["verdicts"] = Json::array();
    for (const KeptVerdict& verdict : function.advice.verdicts) own["verdicts"].push_back(to_json(verdict));
  }
  for (const auto& [digest, schedule] : profile.schedules) {
    Json& own =
        json["schedules"][digest] = {{"unrolling", schedule.unrolling}, {"chunk", schedule.chunk_name()}};
    if (schedule.vector_bits != 0) own["vector_bits"] = schedule.vector_bits;
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace jitscope::storage
