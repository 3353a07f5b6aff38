#include "storage/read/function_labels.h"

namespace jitscope::storage {

FunctionLabels::FunctionLabels(const std::vector<FunctionRow>& functions) {
  for (const FunctionRow& function : functions) add(function.stats);
}

std::string FunctionLabels::of(const FunctionStats& function) const {
  const auto found = modules_.find(function.name);
  const bool is_shared = found != modules_.end() && found->second.size() > 1;
  return is_shared ? function.module + "." + function.name : function.name;
}

std::map<FunctionId, std::string> labels_by_id(SessionReader& session) {
  const std::vector<FunctionRow> functions = session.functions();
  const FunctionLabels labels(functions);
  std::map<FunctionId, std::string> by_id;
  for (const FunctionRow& function : functions) by_id[function.id] = labels.of(function.stats);
  return by_id;
}

}  // namespace jitscope::storage
