#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "engine/core/scalar.h"
#include "engine/devices/ascend/cann.h"
#include "engine/devices/interface/driver.h"

namespace jitscope::ascend {

using Integers = std::vector<int64_t>;

/// An array as aclnn takes it. Strides and the offset count items, and none is negative.
struct TensorView {
  DType dtype = DType::float32;
  Integers shape;
  Integers strides;
  int64_t offset = 0;
  DeviceAddress block = 0;
  /// Above 0 for an intermediate: the number of the workspace that becomes its block.
  size_t workspace = 0;

  bool operator==(const TensorView&) const = default;
};

/// An aclDataType.
int code_of(DType dtype);

/// One call of an aclnn operator, as plain data.
struct OperatorCall {
  /// Marks the place of `result` among the arguments.
  struct Result {};
  using Argument = std::variant<Result, TensorView, Scalar, Integers, int64_t>;

  /// Arguments that are integers in C must have exactly that type. `name` is a literal, without "aclnn".
  template <class... Arguments>
  static OperatorCall of(std::string_view name, TensorView result, const Arguments&... arguments) {
    return {name, std::move(result), {as_argument(arguments)...}, invoke<Parameter<Arguments>...>};
  }

  std::string_view name;
  TensorView result;
  std::vector<Argument> arguments;
  /// Calls the first phase with the right prototype, given a word for each argument.
  Status (*prepare)(void* function, const intptr_t* words, uint64_t* workspace_bytes, Handle* executor);

 private:
  template <class Given>
  using Parameter = std::conditional_t<std::is_integral_v<Given>, Given, Handle>;

  template <class Given>
  static Argument as_argument(const Given& given) {
    if constexpr (std::is_integral_v<Given>) {
      return int64_t{given};
    } else {
      return given;
    }
  }

  template <class Wanted>
  static Wanted from_word(intptr_t word) {
    if constexpr (std::is_integral_v<Wanted>) {
      return static_cast<Wanted>(word);
    } else {
      return reinterpret_cast<Wanted>(word);
    }
  }

  template <class... Parameters>
  static Status invoke(void* function, const intptr_t* words, uint64_t* workspace_bytes, Handle* executor) {
    const auto typed = reinterpret_cast<Status (*)(Parameters..., uint64_t*, Handle*)>(function);
    return [&]<size_t... position>(std::index_sequence<position...>) {
      return typed(from_word<Parameters>(words[position])..., workspace_bytes, executor);
    }(std::index_sequence_for<Parameters...>{});
  }
};

/// A call between its two phases: the executor, and the descriptors that it needs until it is launched.
/// The device's context must be current throughout.
class PreparedCall {
 public:
  /// Throws Unsupported if the operator is missing, or refuses the arguments.
  PreparedCall(const Cann& cann, const OperatorCall& call);
  ~PreparedCall();
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;

  [[nodiscard]] size_t workspace_bytes() const { return workspace_bytes_; }
  /// Only straight after construction, in an UncachedScope. CANN may decline, and then it can still be
  /// launched once.
  void try_to_make_repeatable();
  [[nodiscard]] bool is_spent() const { return executor_ == nullptr; }
  void launch(DeviceAddress workspace, Handle stream);

 private:
  using Descriptor = std::unique_ptr<const void, Status (*)(const void*)>;

  intptr_t keep(Handle descriptor, Status (*destroy)(const void*));
  intptr_t describe(const TensorView& view);

  const Cann& cann_;
  std::string_view name_;
  Operator operator_;
  std::vector<Descriptor> descriptors_;
  Handle executor_ = nullptr;
  uint64_t workspace_bytes_ = 0;
  bool is_repeatable_ = false;
};

}  // namespace jitscope::ascend
