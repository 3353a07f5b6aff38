#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "engine/core/overloaded.h"
#include "engine/records/function_stats.h"

namespace jitscope::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(const FunctionStats& stats) {
  Json json;
  for_each_field(stats, Overloaded{
                            [&](const char* name, const std::optional<double>& field) {
                              json[name] = field ? Json(*field) : Json();
                            },
                            [&](const char* name, const auto& field) { json[name] = field; },
                        });
  json["kind"] = stats.is_loop() ? "loop" : "function";
  return json;
}

/// Names and paths need not be UTF-8.
inline std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace jitscope::cli
