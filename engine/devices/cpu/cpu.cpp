#include "engine/devices/cpu/cpu.h"

#include <dlfcn.h>

#include <string>

#include "engine/core/errors.h"

namespace jitscope {
namespace {

Backend* load() {
  // Found through the run path of whatever the engine is linked into.
  void* module = dlopen("libjitscope_cpu.so", RTLD_LAZY | RTLD_LOCAL);
  void* factory = module == nullptr ? nullptr : dlsym(module, "jitscope_create_cpu_backend");
  if (factory == nullptr) throw Unsupported(std::string("the CPU code generator did not load: ") + dlerror());
  return reinterpret_cast<Backend* (*)()>(factory)();
}

}  // namespace

Backend& cpu_backend() {
  static Backend* const backend = load();
  return *backend;
}

}  // namespace jitscope
