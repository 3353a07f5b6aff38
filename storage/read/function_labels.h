#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// What output calls a function: its name, with the module in front where another module has that name too.
/// Either serves as the scope of a setting.
class FunctionLabels {
 public:
  FunctionLabels() = default;
  explicit FunctionLabels(const std::vector<FunctionRow>& functions);

  void add(const FunctionStats& function) { modules_[function.name].insert(function.module); }
  [[nodiscard]] std::string of(const FunctionStats& function) const;

 private:
  std::map<std::string, std::set<std::string>> modules_;
};

std::map<FunctionId, std::string> labels_by_id(SessionReader& session);

}  // namespace jitscope::storage
