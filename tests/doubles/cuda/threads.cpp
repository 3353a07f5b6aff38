#include "tests/doubles/cuda/threads.h"

#include <ucontext.h>

#include <array>
#include <cstring>
#include <memory>
#include <vector>

namespace gpu_double {
namespace {

constexpr unsigned warp_size = 32;
constexpr size_t stack_bytes = 64 << 10;
constexpr char poison = '\xff';

/// The compiler's own jumps need no system call, unlike swapcontext, and sanitizers do not follow them,
/// unlike longjmp.
using Place = std::array<void*, 5>;

/// Hidden from the optimiser, which would take it that no memory changes before the jump back.
void (*const volatile jump_to)(Place&) = [](Place& place) { __builtin_longjmp(place.data(), 1); };

struct Fiber {
  enum class State : unsigned char { ready, waiting, done };

  std::array<char, stack_bytes> stack;
  Place place;
  bool has_started = false;
  State state = State::done;
  unsigned mask = 0;
  unsigned word = 0;
};

using State = Fiber::State;

struct Block {
  std::vector<std::unique_ptr<Fiber>> fibers;
  Place scheduler;
  Machine machine;
  const KernelEntry* kernel = nullptr;
  const unsigned long long* words = nullptr;
  const char* broken_rule = nullptr;
  unsigned long long blocks_run = 0;
};

Block& block = *new Block;

Fiber& running() { return *block.fibers[block.machine.thread.x]; }

void yield(State state) {
  Fiber& fiber = running();
  fiber.state = state;
  if (__builtin_setjmp(fiber.place.data()) == 0) jump_to(block.scheduler);
}

void serve() {
  for (;;) {
    block.kernel->run(&block.machine, block.words);
    yield(State::done);
  }
}

void resume(unsigned thread) {
  block.machine.thread.x = thread;
  if (__builtin_setjmp(block.scheduler.data()) != 0) return;
  Fiber& fiber = running();
  if (fiber.has_started) jump_to(fiber.place);
  fiber.has_started = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = stack_bytes};
  makecontext(&start, serve, 0);
  setcontext(&start);
}

bool is_in(unsigned mask, unsigned thread) { return (mask >> thread % warp_size & 1) != 0; }

void barrier(unsigned mask) {
  if (mask != 0 && !is_in(mask, block.machine.thread.x)) {
    block.broken_rule = "a thread is not in its own mask";
  }
  running().mask = mask;
  yield(State::waiting);
}

unsigned exchange(unsigned mask, unsigned word, unsigned distance) {
  const unsigned other = block.machine.thread.x ^ distance;
  running().word = word;
  barrier(mask);
  if (distance < warp_size && is_in(mask, other) && other < block.machine.block_size.x) {
    word = block.fibers[other]->word;
  } else {
    block.broken_rule = "a shuffle reads a thread outside its mask";
  }
  barrier(mask);
  return word;
}

/// Frees the group of a waiting thread, if all of it has arrived.
bool try_to_release(unsigned thread, unsigned threads) {
  const unsigned mask = block.fibers[thread]->mask;
  const unsigned first = mask == 0 ? 0 : thread / warp_size * warp_size;
  const unsigned end = mask == 0 ? threads : first + warp_size;
  for (unsigned other = first; other < end; ++other) {
    if (mask != 0 && !is_in(mask, other)) continue;
    if (other >= threads || block.fibers[other]->state != State::waiting ||
        block.fibers[other]->mask != mask) {
      return false;
    }
  }
  for (unsigned other = first; other < end; ++other) {
    if (mask == 0 || is_in(mask, other)) block.fibers[other]->state = State::ready;
  }
  return true;
}

void run_block(unsigned threads) {
  const bool runs_backwards = ++block.blocks_run % 2 == 0;
  for (unsigned thread = 0; thread < threads; ++thread) block.fibers[thread]->state = State::ready;
  for (bool is_waiting = true; is_waiting;) {
    for (unsigned turn = 0; turn < threads; ++turn) {
      const unsigned thread = runs_backwards ? threads - 1 - turn : turn;
      if (block.fibers[thread]->state == State::ready) resume(thread);
    }
    is_waiting = false;
    bool has_released = false;
    for (unsigned thread = 0; thread < threads; ++thread) {
      if (block.fibers[thread]->state != State::waiting) continue;
      is_waiting = true;
      has_released = try_to_release(thread, threads) || has_released;
    }
    if (is_waiting && !has_released) {
      block.broken_rule = "threads wait at a barrier that others never reach";
      block.fibers.clear();
      return;
    }
  }
}

}  // namespace

std::string run_grid(const KernelEntry& kernel, const Grid& grid, const unsigned long long* words) {
  while (block.fibers.size() < grid.threads) block.fibers.push_back(std::make_unique<Fiber>());
  block.machine = {.block_size = {grid.threads}, .barrier = barrier, .exchange = exchange};
  block.kernel = &kernel;
  block.words = words;
  block.broken_rule = nullptr;
  std::memset(kernel.shared_memory, poison, most_shared_bytes);
  for (unsigned number = 0; number < grid.blocks && block.broken_rule == nullptr; ++number) {
    // From the last, so that blocks which count on their order show it.
    block.machine.block.x = grid.blocks - 1 - number;
    std::memset(kernel.shared_memory, poison, grid.shared_bytes);
    run_block(grid.threads);
  }
  const char* const beyond = kernel.shared_memory + grid.shared_bytes;
  if (std::memcmp(beyond, beyond + 1, most_shared_bytes - grid.shared_bytes - 1) != 0) {
    return "a kernel wrote more shared memory than it asked for";
  }
  return block.broken_rule == nullptr ? "" : block.broken_rule;
}

}  // namespace gpu_double
