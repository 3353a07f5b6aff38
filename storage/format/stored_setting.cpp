#include "storage/format/stored_setting.h"

#include <fmt/format.h>

#include "storage/format/varint.h"

namespace jitscope::storage {

Assignment stored_setting(const Assignment& stored) {
  try {
    return Assignment::checked(stored.name, stored.value, stored.function, stored.device);
  } catch (const UserError&) {
    varint::report_damage(fmt::format("it holds the impossible setting {}", stored.text()).c_str());
  }
}

}  // namespace jitscope::storage
