#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/devices/cuda/kernel_source.h"

namespace jitscope::cuda {

std::string_view type_of(DType dtype);

/// Writes the values in one kernel, and collects the parameters that they need.
class Expressions {
 public:
  Expressions(const Schedule& schedule, bool any_size) : schedule_(schedule), any_size_(any_size) {}

  std::string size(const Size& size);
  std::string constant(const Scalar& value);
  /// The bytes from the start of its buffer, inside `loops` loops whose counters are `i0`, `i1` and so on.
  std::string position(const Access& access, size_t loops);
  std::string address(const Access& access, size_t loops, bool is_written);
  /// Of a buffer that is passed by value.
  std::string number(const Access& access);
  /// `dtype` is that of the last operand.
  static std::string map(const Instruction& step, DType dtype, const std::vector<std::string>& operands);

  /// Scratch goes by `sN`, numbered in the order of first use.
  std::string scratch_name(BufferId buffer);
  [[nodiscard]] std::string parameter_list() const;
  std::vector<KernelSource::Parameter> take_parameters() { return std::move(parameters_); }

 private:
  std::string add(KernelSource::Parameter parameter);
  std::string word(uint64_t bits);

  const Schedule& schedule_;
  bool any_size_;
  std::vector<KernelSource::Parameter> parameters_;
  std::map<BufferId, bool> is_written_;
  std::map<BufferId, size_t> scratch_numbers_;
};

}  // namespace jitscope::cuda
