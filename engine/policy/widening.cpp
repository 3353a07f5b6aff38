#include "engine/policy/widening.h"

namespace jitscope {

bool Widening::takes_as_input(const std::string& subject, const std::string& value, bool is_argument,
                              const Settings& settings) {
  if (settings.scalars_as_inputs && is_argument) return true;
  if (settings.dynamic_after == 0) return false;
  History& history = subjects_[subject];
  if (!history.is_input && history.values.insert(value).second) {
    history.is_input = std::ssize(history.values) > settings.dynamic_after;
  }
  return history.is_input;
}

}  // namespace jitscope
