#include "engine/devices/interface/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "engine/core/errors.h"

namespace jitscope {

SharedLibrary SharedLibrary::first_of(const std::vector<std::string>& candidates) {
  SharedLibrary library;
  for (const std::string& candidate : candidates) {
    library.handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library.handle_ != nullptr) break;
    const std::string said = dlerror();
    const bool is_absent = said.starts_with(candidate + ": cannot open shared object file");
    if (!is_absent && library.failure_.empty()) library.failure_ = said;
  }
  return library;
}

std::filesystem::path SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::find(const std::string& name) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, name.c_str());
}

void* SharedLibrary::require(const std::string& name) const {
  void* found = find(name);
  if (found == nullptr) {
    throw UserError(fmt::format("{} lacks {}; install a newer release of it", path().string(), name));
  }
  return found;
}

std::vector<std::filesystem::path>& package_folders() {
  static auto& folders = *new std::vector<std::filesystem::path>;
  return folders;
}

}  // namespace jitscope
