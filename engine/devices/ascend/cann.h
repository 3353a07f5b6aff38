#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/devices/interface/shared_library.h"

namespace jitscope::ascend {

/// A context, stream, event, graph, descriptor or executor.
using Handle = void*;
/// An aclError or an aclnnStatus.
using Status = int32_t;

namespace status {
inline constexpr Status success = 0;
inline constexpr Status already_initialised = 100002;
inline constexpr Status bad_dtype_or_shape = 161002;
inline constexpr Status feature_unsupported = 207000;
inline constexpr Status out_of_memory = 207001;
inline constexpr Status no_kernel = 561003;
inline constexpr Status internal_null = 561103;
inline constexpr Status operator_path_missing = 561107;
inline constexpr Status kernel_package_missing = 561112;
}  // namespace status

/// aclCANNPackageVersion
struct PackageVersion {
  std::array<char, 128> whole{};
  std::array<char, 384> parts{};
};

/// The two phases of an aclnn operator. The parameters of the first differ from one to the next.
struct Operator {
  void* prepare = nullptr;
  Status (*launch)(void* workspace, uint64_t bytes, Handle executor, Handle stream) = nullptr;
};

/// CANN's C interface, loaded and initialised. It is never finalised, which would end it for every user in
/// the process.
class Cann {
 public:
  /// Throws UserError, saying what is missing and the mend.
  Cann();

  /// Throws DeviceError unless the call succeeded.
  void check(Status status, std::string_view call) const;
  /// The code, and what CANN has to say of it on this thread. Reading that clears it.
  [[nodiscard]] std::string describe(Status status) const;
  /// After a failure that is no error here, whose text CANN would add to that of the next.
  void forget_error() const { recent_error_(); }
  /// `name` is a literal, without "aclnn". Throws Unsupported if this release lacks it.
  [[nodiscard]] Operator find_operator(std::string_view name) const;
  [[nodiscard]] bool has_capture() const;

  uint32_t device_count = 0;

  const char* (*chip_name)() = nullptr;
  Status (*memory_info)(int kind, size_t* free, size_t* total) = nullptr;
  Status (*set_device)(int32_t number) = nullptr;
  Status (*get_context)(Handle* context) = nullptr;
  Status (*set_context)(Handle context) = nullptr;
  Status (*create_stream)(Handle* stream) = nullptr;
  Status (*destroy_stream)(Handle stream) = nullptr;
  Status (*wait_for_stream)(Handle stream) = nullptr;
  Status (*create_event)(Handle* event, uint32_t flags) = nullptr;
  Status (*record_event)(Handle event, Handle stream) = nullptr;
  Status (*wait_for_event)(Handle event) = nullptr;
  Status (*elapsed_time)(float* milliseconds, Handle start, Handle end) = nullptr;
  Status (*allocate)(void** block, size_t bytes, int policy) = nullptr;
  Status (*release)(void* block) = nullptr;
  Status (*allocate_pinned)(void** block, size_t bytes) = nullptr;
  Status (*copy)(void* to, size_t capacity, const void* from, size_t bytes, int kind,
                 Handle stream) = nullptr;

  Handle (*create_tensor)(const int64_t* shape, uint64_t rank, int dtype, const int64_t* strides,
                          int64_t offset, int format, const int64_t* storage_shape, uint64_t storage_rank,
                          void* block) = nullptr;
  Handle (*create_scalar)(void* item, int dtype) = nullptr;
  Handle (*create_integers)(const int64_t* items, uint64_t count) = nullptr;
  Status (*destroy_tensor)(const void* tensor) = nullptr;
  Status (*destroy_scalar)(const void* scalar) = nullptr;
  Status (*destroy_integers)(const void* integers) = nullptr;

  // Null in a release that lacks them.
  Status (*version_text)(char* package, char* version) = nullptr;
  Status (*package_version)(int package, PackageVersion* version) = nullptr;
  Status (*overflow_mode)(int* mode) = nullptr;
  Status (*make_repeatable)(Handle executor) = nullptr;
  Status (*destroy_executor)(Handle executor) = nullptr;
  void (*take_over_cache_keys)() = nullptr;
  void (*give_back_cache_keys)() = nullptr;
  Status (*begin_capture)(Handle stream, int mode) = nullptr;
  Status (*end_capture)(Handle stream, Handle* graph) = nullptr;
  Status (*launch_graph)(Handle graph, Handle stream) = nullptr;
  Status (*destroy_graph)(Handle graph) = nullptr;

 private:
  void bind_runtime(const SharedLibrary& runtime);
  void bind_descriptors(const SharedLibrary& descriptors);
  void initialise(const SharedLibrary& runtime);

  const char* (*recent_error_)() = nullptr;
  std::vector<SharedLibrary> operator_libraries_;
  mutable std::mutex operators_mutex_;
  mutable std::map<std::string_view, Operator> operators_;
};

/// Gives the thread back the context that it had, which another library in the process may rely on.
class ContextScope {
 public:
  /// A null context sets none. A failure shows in the next call.
  ContextScope(const Cann& cann, Handle context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Cann& cann_;
  Handle displaced_ = nullptr;
};

/// CANN answers the first phase of a call that has run before from a cache, with an executor that cannot be
/// made repeatable. While this lasts, the thread's keys to that cache are left to the caller, as PyTorch has
/// them be, and we give none.
class UncachedScope {
 public:
  explicit UncachedScope(const Cann& cann);
  ~UncachedScope();
  UncachedScope(const UncachedScope&) = delete;
  UncachedScope& operator=(const UncachedScope&) = delete;

 private:
  void (*restore_)() = nullptr;
};

}  // namespace jitscope::ascend
