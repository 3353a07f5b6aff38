#pragma once

/// What a kernel that was compiled for the host sees of the simulated GPU. It includes nothing, since every
/// kernel includes it.
namespace gpu_double {

struct Index {
  unsigned x = 0;
};

struct Machine {
  Index thread;
  Index block;
  Index block_size;
  /// A mask of 0 stands for the whole block.
  void (*barrier)(unsigned mask) = nullptr;
  unsigned (*exchange)(unsigned mask, unsigned word, unsigned distance) = nullptr;
};

/// A module exports one as `entry_NAME` for each kernel.
struct KernelEntry {
  void (*run)(const Machine* machine, const unsigned long long* words);
  unsigned parameters;
  bool (*is_pointer)(unsigned parameter);
  char* shared_memory;
};

inline constexpr unsigned most_shared_bytes = 48 << 10;

}  // namespace gpu_double
