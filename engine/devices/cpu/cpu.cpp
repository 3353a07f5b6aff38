#include "engine/devices/cpu/cpu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

[[noreturn]] void fail_to_load(const std::string& reason) {
  throw Unsupported(Why::no_code_generator, reason);
}

void* factory_in(const std::string& file) {
  void* module = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* factory = module == nullptr ? nullptr : dlsym(module, "jitscope_create_cpu_backend");
  if (factory == nullptr) fail_to_load(dlerror());
  return factory;
}

/// The loader knows a module by its file and by its name, so the copy is a file in memory, which stays open.
std::string copy_of_module_with(void* function) {
  constexpr size_t bytes_at_once = 1 << 30;
  Dl_info module{};
  dladdr(function, &module);
  const int original = open(module.dli_fname, O_RDONLY | O_CLOEXEC);
  const int copy = original < 0 ? -1 : memfd_create("libjitscope_cpu.so", MFD_CLOEXEC);
  ssize_t copied = copy < 0 ? -1 : 1;
  while (copied > 0) copied = sendfile(copy, original, nullptr, bytes_at_once);
  const int error = errno;
  if (original >= 0) close(original);
  if (copied == 0) return "/proc/self/fd/" + std::to_string(copy);
  if (copy >= 0) close(copy);
  fail_to_load(std::generic_category().message(error));
}

}  // namespace

Backend& load_cpu_backend(bool as_fresh_copy) {
  // Found through the run path of whatever the engine is linked into.
  void* factory = factory_in("libjitscope_cpu.so");
  if (as_fresh_copy) factory = factory_in(copy_of_module_with(factory));
  return *reinterpret_cast<Backend* (*)()>(factory)();
}

}  // namespace jitscope
