#include "engine/devices/cuda/expressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace jitscope::cuda {

using Parameter = KernelSource::Parameter;

std::string_view type_of(DType dtype) {
  constexpr std::array<std::string_view, dtype_table.size()> names{
      "u8", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "c64", "c128"};
  return names[static_cast<size_t>(dtype)];
}

std::string Expressions::add(Parameter parameter) {
  // Constants that are equal by chance must not change the text.
  const bool is_constant = parameter.kind == Parameter::Kind::size && parameter.size.is_constant();
  const auto known = std::ranges::find_if(parameters_, [&](const Parameter& each) {
    return !is_constant && std::tie(each.kind, each.size, each.buffer, each.word) ==
                               std::tie(parameter.kind, parameter.size, parameter.buffer, parameter.word);
  });
  const auto position = known - parameters_.begin();
  if (known == parameters_.end()) parameters_.push_back(std::move(parameter));
  return fmt::format("p{}", position);
}

std::string Expressions::size(const Size& size) {
  return size.is_constant() && !any_size_ ? fmt::format("{}LL", size.value()) : add({.size = size});
}

std::string Expressions::word(uint64_t bits) {
  return any_size_ ? add({.size = static_cast<int64_t>(bits)}) : fmt::format("{:#x}ULL", bits);
}

std::string Expressions::constant(const Scalar& value) {
  const std::string low = word(value.bits);
  return fmt::format("from_bits<{}>({}{})", type_of(value.dtype), low,
                     value.dtype == DType::complex128 ? ", " + word(value.high_bits) : "");
}

std::string Expressions::number(const Access& access) {
  const auto part = [&](int word) {
    return add({.kind = Parameter::Kind::number, .buffer = access.buffer, .word = word});
  };
  const std::string low = part(0);
  return fmt::format("from_bits<{}>({}{})", type_of(access.dtype), low,
                     access.dtype == DType::complex128 ? ", " + part(1) : "");
}

std::string Expressions::position(const Access& access, size_t loops) {
  const bool is_scratch = schedule_.buffers[access.buffer].storage == Storage::scratch;
  // Scratch can only stay in registers if its places are known.
  const auto amount = [&](const Size& bytes) {
    const bool is_part_of_the_code = bytes == item_bytes(access.dtype) || (is_scratch && bytes.is_constant());
    return is_part_of_the_code ? std::to_string(bytes.value()) : size(bytes);
  };
  std::string text = is_scratch ? amount(access.offset) : size(access.offset);
  for (size_t loop = 0; loop < loops; ++loop) {
    if (access.strides[loop] != 0) text += fmt::format(" + i{} * {}", loop, amount(access.strides[loop]));
  }
  if (access.chunk_stride != 0) text += " + slice * " + amount(access.chunk_stride);
  return text;
}

std::string Expressions::scratch_name(BufferId buffer) {
  return fmt::format("s{}", scratch_numbers_.try_emplace(buffer, scratch_numbers_.size()).first->second);
}

std::string Expressions::address(const Access& access, size_t loops, bool is_written) {
  is_written_[access.buffer] = is_written_[access.buffer] || is_written;
  const std::string base = schedule_.buffers[access.buffer].storage == Storage::scratch
                               ? scratch_name(access.buffer)
                               : add({.kind = Parameter::Kind::address, .buffer = access.buffer});
  return fmt::format("{} + ({})", base, position(access, loops));
}

std::string Expressions::map(const Instruction& step, DType dtype, const std::vector<std::string>& operands) {
  const auto call = [&](std::string_view function) {
    return fmt::format("{}({})", function, fmt::join(operands, ", "));
  };
  if (step.primitive == Primitive::cast) {
    return call(step.dtype == DType::boolean ? "truth" : fmt::format("cast<{}>", type_of(step.dtype)));
  }
  if (step.primitive == Primitive::bit_not && dtype == DType::boolean) return "!" + operands[0];
  if (step.primitive != Primitive::library) return call(name_of(step.primitive));
  const std::string_view name = step.function.math_name;
  if (dtype == DType::float16) {
    return fmt::format("narrow(::{}f(widen({})))", name, fmt::join(operands, "), widen("));
  }
  return call(fmt::format("::{}{}", name, dtype == DType::float32 ? "f" : ""));
}

std::string Expressions::parameter_list() const {
  std::string text = "(i64 teams, i64 log2_team_size";
  for (size_t position = 0; position < parameters_.size(); ++position) {
    const Parameter& parameter = parameters_[position];
    const char* type = "i64";
    if (parameter.kind == Parameter::Kind::address) {
      type = is_written_.at(parameter.buffer) ? "char*" : "const char* __restrict__";
    }
    text += fmt::format(", {} p{}", type, position);
  }
  return text + ")";
}

}  // namespace jitscope::cuda
