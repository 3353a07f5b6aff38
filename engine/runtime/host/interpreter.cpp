#include "engine/runtime/host/interpreter.h"

#include <dlfcn.h>

#include <array>
#include <complex>
#include <cstring>
#include <string>

#include "engine/core/errors.h"
#include "engine/core/float_flags.h"
#include "engine/runtime/host/item_arithmetic.h"
#include "engine/runtime/host/matmul.h"
#include "engine/runtime/host/sparse.h"

namespace jitscope {
namespace {

constexpr size_t most_operands = 3;
/// Of the operands and, last, the result. A position counts from 0.
using Addresses = std::array<uintptr_t, most_operands + 1>;

char* as_pointer(uintptr_t address) { return reinterpret_cast<char*>(address); }

void put(const Scalar& value, uintptr_t address) {
  const std::array words{value.bits, value.high_bits};
  std::memcpy(as_pointer(address), words.data(), item_bytes(value.dtype));
}

/// The very function that Python's `math` calls.
template <class Real>
Scalar call_c_function(const Statement& map, const Scalar* operands) {
  static void* const libm = dlopen("libm.so.6", RTLD_LAZY | RTLD_LOCAL);
  const std::string name = std::string(map.function.math_name) + (sizeof(Real) == sizeof(float) ? "f" : "");
  void* function = dlsym(libm == nullptr ? RTLD_DEFAULT : libm, name.c_str());
  expect(function != nullptr, "the C library lacks a math function");
  const auto operand = [&](size_t position) { return static_cast<Real>(operands[position].as_double()); };
  return Scalar::of(map.result.dtype,
                    map.operands.size() == 1
                        ? reinterpret_cast<Real (*)(Real)>(function)(operand(0))
                        : reinterpret_cast<Real (*)(Real, Real)>(function)(operand(0), operand(1)));
}

class StatementInterpreter {
 public:
  StatementInterpreter(const Statement& statement, char* const* buffers)
      : statement_(statement), dtype_(statement.result.dtype), loops_(statement.extents.size()) {
    expect(statement.operands.size() <= most_operands, "a statement has too many operands");
    const auto add = [&](size_t position, const Access& access, const void* base) {
      start_[position] = reinterpret_cast<uintptr_t>(base) + access.offset.evaluate(buffers);
      for (size_t depth = 0; depth < loops_.size(); ++depth) {
        loops_[depth].strides[position] = access.strides[depth].evaluate(buffers);
      }
    };
    for (size_t position = 0; position < statement.operands.size(); ++position) {
      const Operand& operand = statement.operands[position];
      const void* base = operand.kind == Operand::Kind::constant ? &operand.constant.bits : nullptr;
      add(position, operand.access,
          operand.kind == Operand::Kind::memory ? buffers[operand.access.buffer] : base);
    }
    add(most_operands, statement.result, buffers[statement.result.buffer]);
    for (size_t depth = 0; depth < loops_.size(); ++depth) {
      loops_[depth].extent = statement.extents[depth].evaluate(buffers);
    }
  }

  void run() {
    const bool has_c_function =
        !statement_.function.runs_loop() && (dtype_ == DType::float32 || dtype_ == DType::float64);
    if (statement_.kind == Statement::Kind::reduce) {
      reduce();
    } else if (statement_.primitive == Primitive::library && !(loops_.empty() && has_c_function)) {
      walk(0, loops_.empty() ? 0 : loops_.size() - 1, start_,
           [&](const Addresses& at) { call_numpys_loop(at); });
    } else if (!try_to_add_as<float>(DType::float32) && !try_to_add_as<double>(DType::float64) &&
               !try_to_add_as<uint64_t>(DType::int64)) {
      walk(0, loops_.size(), start_, [&](const Addresses& at) { map_item(at); });
    }
  }

 private:
  struct Loop {
    int64_t extent = 1;
    Addresses strides{};
  };

  template <class Visit>
  void walk(size_t depth, size_t end, Addresses at, const Visit& visit) const {
    if (depth == end) return visit(at);
    for (int64_t index = 0; index < loops_[depth].extent; ++index) {
      walk(depth + 1, end, at, visit);
      for (size_t position = 0; position < at.size(); ++position) {
        at[position] += loops_[depth].strides[position];
      }
    }
  }

  [[nodiscard]] Scalar read(size_t position, const Addresses& at, uint64_t further = 0) const {
    const Operand& operand = statement_.operands[position];
    if (operand.kind == Operand::Kind::position) return {DType::int64, at[position]};
    return Scalar::from_memory(operand.access.dtype,
                               as_pointer(at[position] + (operand.access.is_indirect ? further : 0)));
  }

  /// A long `cumsum` is the commonest work that devices refuse, so it does not go item by item through
  /// Scalar.
  template <class Item>
  [[nodiscard]] bool try_to_add_as(DType dtype) const {
    if (statement_.kind != Statement::Kind::in_order || statement_.primitive != Primitive::add ||
        dtype_ != dtype) {
      return false;
    }
    const auto item = [](uintptr_t address) -> Item& { return *reinterpret_cast<Item*>(address); };
    walk(0, loops_.size(), start_, [&](const Addresses& at) { item(at.back()) = item(at[0]) + item(at[1]); });
    return true;
  }

  void map_item(const Addresses& at) const {
    const size_t count = statement_.operands.size();
    std::array<Scalar, most_operands> operands;
    // Backwards, because an indirect access needs the last one.
    for (size_t position = count; position-- > 0;) {
      operands[position] = read(position, at, operands[count - 1].bits);
    }
    const uintptr_t result = at.back() + (statement_.result.is_indirect ? operands[count - 1].bits : 0);
    if (statement_.primitive != Primitive::library) {
      return put(compute_item(statement_.primitive, {operands.data(), count}, dtype_), result);
    }
    put((dtype_ == DType::float32 ? call_c_function<float> : call_c_function<double>)(statement_,
                                                                                      operands.data()),
        result);
  }

  void call_numpys_loop(const Addresses& at) const {
    const LibraryFunction& function = statement_.function;
    const Loop last = loops_.empty() ? Loop{} : loops_.back();
    constexpr size_t most_outputs = 2;
    std::array<char*, most_operands + most_outputs> pointers{};
    std::array<intptr_t, pointers.size()> strides{};
    std::complex<double> dropped;
    const size_t inputs = statement_.operands.size();
    for (size_t position = 0; position < inputs + function.outputs; ++position) {
      const bool is_kept = position < inputs || position - inputs == function.kept_output;
      const size_t own = position < inputs ? position : most_operands;
      pointers.at(position) = is_kept ? as_pointer(at[own]) : reinterpret_cast<char*>(&dropped);
      strides.at(position) = is_kept ? static_cast<intptr_t>(last.strides[own]) : 0;
    }
    const intptr_t count = last.extent;
    function.loop(pointers.data(), &count, strides.data(), function.data);
  }

  void reduce() {
    const Scalar identity = identity_of(statement_.reduction, dtype_);
    const std::vector<Loop> whole = loops_;
    for (size_t depth = 0; depth < loops_.size(); ++depth) {
      if (statement_.reduced[depth]) loops_[depth].extent = 1;
    }
    walk(0, loops_.size(), start_, [&](const Addresses& at) { put(identity, at.back()); });
    loops_ = whole;
    const Primitive combiner = combiner_of(statement_.reduction, dtype_);
    const auto fold = [&](const Scalar& item, const Addresses& at) {
      const std::array both{Scalar::from_memory(dtype_, as_pointer(at.back())), item};
      put(compute_item(combiner, both, dtype_), at.back());
    };
    if (statement_.reduction != Reduction::sum || !is_inexact(dtype_)) {
      return walk(0, loops_.size(), start_, [&](const Addresses& at) { fold(read(0, at), at); });
    }
    // In extended precision, to be as accurate as NumPy's pairwise sums.
    const size_t first_summed = statement_.first_register_loop();
    walk(0, first_summed, start_, [&](const Addresses& outer) {
      std::complex<long double> total;
      walk(first_summed, loops_.size(), outer,
           [&](const Addresses& at) { total += as_complex(read(0, at)); });
      fold(from_complex(dtype_, static_cast<std::complex<double>>(total)), outer);
    });
  }

  const Statement& statement_;
  DType dtype_;
  std::vector<Loop> loops_;
  Addresses start_{};
};

}  // namespace

void interpret(const Statement& statement, char* const* buffers) {
  if (statement.kind == Statement::Kind::matmul) {
    run_matmul(statement, buffers);
  } else if (statement.kind == Statement::Kind::sparse) {
    run_sparse(statement, buffers, 1);
  } else {
    StatementInterpreter(statement, buffers).run();
  }
  take_float_flags();
}

}  // namespace jitscope
