#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/core/float_flags.h"
#include "engine/kernel/kernel.h"

namespace jitscope {

enum class Variant : uint8_t {
  /// Leaves the floating-point flags raised, which may say more than NumPy would, but never less.
  fast,
  /// Notes after each op exactly what NumPy would report for it.
  checked,
};

struct ErrorLog {
  /// Flags that a fast kernel saved before a borrowed loop could clear them.
  FloatFlags saved = 0;
  /// Where a checked kernel writes.
  FloatFlags* by_site = nullptr;
};

/// One chunk of a kernel.
struct KernelCall {
  char* const* buffers = nullptr;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t chunk = 0;
  char* scratch = nullptr;
  ErrorLog* errors = nullptr;
};

/// Compiled kernels. Any number of threads may launch them; destruction frees their code.
class Program {
 public:
  virtual ~Program() = default;
  virtual void launch(size_t kernel, const KernelCall& call) const = 0;
  [[nodiscard]] virtual size_t code_bytes() const = 0;
};

/// A device's code generator. One thread uses it at a time.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::unique_ptr<Program> compile(std::span<const Kernel> kernels, Variant variant) = 0;
};

}  // namespace jitscope
