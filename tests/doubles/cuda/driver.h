#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

/// What the double of the driver lends to that of cuBLAS.
namespace gpu_double {

/// What the double of NVRTC gives in place of a cubin: this, and then a shared library.
struct ImageHeader {
  static constexpr uint64_t expected_mark = 0x656c62756f64;

  uint64_t mark = expected_mark;
  int architecture = 0;
  bool is_ptx = false;
  size_t library_bytes = 0;
};

/// Counts and prints it, and gives the status.
int violate(const std::string& rule, int status = 1);
bool has_context();
bool is_capturing(void* stream);
/// Whether they lie within one allocation on the current GPU.
bool is_device_memory(uint64_t address, size_t bytes);
/// Gives the driver's status.
int enqueue(void* stream, std::function<void()> work);

}  // namespace gpu_double
