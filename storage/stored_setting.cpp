#include "storage/stored_setting.h"

#include <fmt/format.h>

#include "storage/varint.h"

namespace jitscope::storage {

Assignment stored_setting(const Assignment& stored) {
  try {
    Assignment setting = Assignment::checked(stored.name, stored.value, "", stored.device);
    setting.function = stored.function;
    return setting;
  } catch (const UserError&) {
    varint::report_damage(fmt::format("it holds the impossible setting {}", stored.text()).c_str());
  }
}

}  // namespace jitscope::storage
