#include "engine/devices/ascend/ascend.h"

#include "engine/core/errors.h"

namespace jitscope {

std::unique_ptr<Vendor> load_ascend() {
  throw UserError("this jitscope has no back end for it; use device=cpu");
}

}  // namespace jitscope
