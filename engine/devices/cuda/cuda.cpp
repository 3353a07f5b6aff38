#include "engine/devices/cuda/cuda.h"

#include "engine/core/errors.h"

namespace jitscope {

std::unique_ptr<Vendor> load_cuda() {
  throw UserError("this jitscope has no back end for it; use device=cpu");
}

}  // namespace jitscope
