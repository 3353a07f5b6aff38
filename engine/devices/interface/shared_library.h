#pragma once

#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

namespace jitscope {

/// A vendor's library. It is never unloaded.
class SharedLibrary {
 public:
  SharedLibrary() = default;
  /// The first of these names or paths that loads; otherwise an empty one.
  static SharedLibrary first_of(const std::vector<std::string>& candidates);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Of an empty one: what the loader said of a candidate that exists, if any does.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] std::filesystem::path path() const;

  /// Null if it has no such function.
  [[nodiscard]] void* find(const std::string& name) const;
  /// Throws UserError if it has no such function.
  template <class Function>
  void bind(Function*& function, const std::string& name) const {
    static_assert(std::is_function_v<Function>);
    function = reinterpret_cast<Function*>(require(name));
  }

 private:
  [[nodiscard]] void* require(const std::string& name) const;

  void* handle_ = nullptr;
  std::string failure_;
};

/// Where pip has put packages, since vendors ship libraries in wheels. The embedding program says so, before
/// any device is opened.
std::vector<std::filesystem::path>& package_folders();

}  // namespace jitscope
