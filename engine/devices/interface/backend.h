#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "engine/core/float_flags.h"
#include "engine/kernel/schedule.h"

namespace jitscope {

enum class Variant : uint8_t {
  /// Leaves the floating-point flags raised, which may say more than NumPy would, but never less.
  fast,
  /// Notes after each op exactly what NumPy would report for it.
  checked,
};

/// Of compiling control code.
enum class Effort : uint8_t {
  least,
  /// Counted loops get code for their stretches, and short tasks are started directly.
  full,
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
  /// This chunk of what the kernel passes on, or is passed.
  char* handoff = nullptr;
};

/// A compiled kernel, and the buffers that it is to work on.
struct KernelEntry {
  void (*function)(const KernelCall* call, const BufferId* buffers) = nullptr;
  const BufferId* buffers = nullptr;
};

/// What control code works with. Its helpers never throw.
struct ControlCall {
  /// What the helpers give to end the run at once, and control code then returns.
  static constexpr int64_t failed = -1;
  /// What `run_tasks` gives if its last task was a call that declined.
  static constexpr int64_t declined = -2;
  /// Control code itself starts tasks that are estimated to take less, and that need no more scratch.
  static constexpr int64_t longest_short_ns = 4000;
  static constexpr int64_t short_scratch_bytes = 20 << 10;

  char** buffers = nullptr;
  /// See Buffer::arena_offset.
  char* arena = nullptr;
  /// Gives a guess at the nanoseconds taken, `failed` or `declined`.
  int64_t (*run_tasks)(ControlCall*, uint32_t first, uint32_t end) = nullptr;
  /// Takes the floating-point flags as those of a site, and sets `has_errors` if any is watched.
  void (*note_errors)(ControlCall*, uint32_t site) = nullptr;
  /// A block has ended, so its errors stand: no check can send Python back over them.
  void (*commit_errors)(ControlCall*) = nullptr;
  /// Called from loops every so often, with the block of the loop's head. Nonzero asks to leave.
  int64_t (*poll)(ControlCall*, uint32_t head) = nullptr;
  /// See Block::counter.
  int64_t* counters = nullptr;
  uint8_t has_errors = 0;
  /// What invariant tasks have computed stands while this stays the same, unless it is 0.
  int64_t epoch = 0;

  /// `longest_short_ns`, or 0 if `run_tasks` is to see every task.
  int64_t short_ns = 0;
  const KernelEntry* kernels = nullptr;
  /// Control code sets its `end`.
  KernelCall short_launch;
  /// Takes the flags that the launch of that task has left. Gives 0 or `failed`.
  int64_t (*end_short_launch)(ControlCall*, uint32_t task) = nullptr;
  /// See ThreadActivity::step.
  std::atomic<uint32_t>* step = nullptr;
};

/// Compiled kernels. Any number of threads may launch them; destruction frees their code.
class Program {
 public:
  virtual ~Program() = default;
  virtual void launch(size_t kernel, const KernelCall& call) const = 0;
  /// Gives the exit taken. Only a schedule that needs control code has any.
  virtual int64_t control(ControlCall& call) const = 0;
  [[nodiscard]] virtual size_t code_bytes() const = 0;
  [[nodiscard]] virtual std::string_view machine_code(size_t kernel) const = 0;
  /// Empty if it has none.
  [[nodiscard]] virtual std::string_view machine_code_of_control() const = 0;
  /// What became of the control code's loops, a line for each that has more than its general code.
  [[nodiscard]] virtual const std::string& loop_notes() const = 0;
};

/// Called between the steps of a compile, which it may hold up, or end by throwing.
using Checkpoint = std::function<void()>;

/// A device's code generator. Several threads may use it at once.
class Backend {
 public:
  virtual ~Backend() = default;
  /// The fast variant. The checkpoint is called with no lock held.
  virtual std::unique_ptr<Program> compile(const Schedule& schedule, Effort effort,
                                           const Checkpoint& checkpoint) = 0;
  /// A program of those kernels alone.
  virtual std::unique_ptr<Program> compile_kernels(std::span<const Kernel> kernels, Variant variant) = 0;
  /// A width of vector beside the usual one that is worth a trial, or 0.
  [[nodiscard]] virtual int other_vector_bits() const = 0;
  /// A line for each instruction, with its offset. The code must be for this kind of processor.
  [[nodiscard]] virtual std::string disassemble(std::string_view machine_code) const = 0;
  /// For a forked child that lacks a thread which was compiling. Its programs still run, but free nothing.
  virtual void abandon() = 0;
};

}  // namespace jitscope
