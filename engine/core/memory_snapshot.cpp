#include "engine/core/memory_snapshot.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace jitscope {
namespace {

/// A process needs no privilege to read itself. Gives how many bytes came before the first gap.
size_t copy_ranges(const iovec* from, const iovec* to, size_t count) {
  return static_cast<size_t>(
      std::max(0L, syscall(SYS_process_vm_readv, getpid(), to, count, from, count, 0)));
}

void* as_pointer(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

bool copy_own_memory(uintptr_t address, void* copy, size_t bytes) {
  const iovec from{as_pointer(address), bytes};
  const iovec to{copy, bytes};
  return copy_ranges(&from, &to, 1) == bytes;
}

void MemorySnapshot::retake() {
  std::array<iovec, most_pages> from;
  std::array<iovec, most_pages> to;
  for (size_t position = 0; position < used_; ++position) {
    from[position] = {as_pointer(pages_[position].address), page_bytes};
    to[position] = {pages_[position].bytes->data(), page_bytes};
  }
  valid_ = used_ == 0 ? 0 : copy_ranges(from.data(), to.data(), used_) / page_bytes;
  used_ = 0;
}

void MemorySnapshot::forget() { used_ = valid_ = 0; }

const char* MemorySnapshot::page_at(uintptr_t address) {
  if (latest_ < used_ && pages_[latest_].address == address) return pages_[latest_].bytes->data();
  size_t position = 0;
  while (position < valid_ && pages_[position].address != address) ++position;
  if (position == valid_) {
    if (valid_ == most_pages) position = used_ = valid_ = 0;
    if (position == pages_.size()) pages_.push_back({0, std::make_unique<std::array<char, page_bytes>>()});
    if (address == 0 || !copy_own_memory(address, pages_[position].bytes->data(), page_bytes)) return nullptr;
    pages_[position].address = address;
    ++valid_;
  }
  if (position >= used_) {
    std::swap(pages_[position], pages_[used_]);
    position = used_++;
  }
  latest_ = position;
  return pages_[position].bytes->data();
}

bool MemorySnapshot::copy(uintptr_t address, void* copy, size_t bytes) {
  for (auto* next = static_cast<char*>(copy); bytes > 0;) {
    const size_t offset = address % page_bytes;
    const size_t length = std::min(bytes, page_bytes - offset);
    const char* page = page_at(address - offset);
    if (page == nullptr) return false;
    std::memcpy(next, page + offset, length);
    next += length;
    address += length;
    bytes -= length;
  }
  return true;
}

std::string MemorySnapshot::text_at(uintptr_t address) {
  constexpr size_t most_bytes = 200;
  std::string text;
  for (char letter = 0; text.size() < most_bytes && copy(address++, &letter, 1) && letter != 0;)
    text += letter;
  return text;
}

}  // namespace jitscope
