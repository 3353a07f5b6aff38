#include "engine/core/memory_snapshot.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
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
  size_t count = 0;
  for (const Page& page : std::span(pages_).first(used_)) {
    if (page.used.end == 0) continue;
    from[count] = {as_pointer(page.address + page.used.begin), page.used.end - page.used.begin};
    to[count++] = {page.bytes->data() + page.used.begin, page.used.end - page.used.begin};
  }
  auto bytes_left = static_cast<ptrdiff_t>(count == 0 ? 0 : copy_ranges(from.data(), to.data(), count));
  for (Page& page : std::span(pages_).first(used_)) {
    if (page.used.end != 0) bytes_left -= static_cast<ptrdiff_t>(page.used.end - page.used.begin);
    page.copied = bytes_left >= 0 ? page.used : Range{};
  }
  valid_ = std::exchange(used_, 0);
}

MemorySnapshot::Page& MemorySnapshot::page_at(uintptr_t address) {
  if (latest_ < used_ && pages_[latest_].address == address) return pages_[latest_];
  size_t position = 0;
  while (position < valid_ && pages_[position].address != address) ++position;
  if (position == valid_) {
    if (valid_ == most_pages) position = used_ = valid_ = 0;
    if (position == pages_.size()) pages_.emplace_back();
    pages_[position].address = address;
    pages_[position].copied = pages_[position].used = {};
    ++valid_;
  }
  if (position >= used_) {
    std::swap(pages_[position], pages_[used_]);
    position = used_++;
  }
  return pages_[latest_ = position];
}

const char* MemorySnapshot::copy_of(uintptr_t address, Range range) {
  constexpr size_t least_first_bytes = 128;
  Page& page = page_at(address);
  if (!page.copied.covers(range)) {
    // A page that is missed twice is likely to be walked through.
    const Range wanted =
        page.copied.end == 0
            ? Range{range.begin, std::clamp(range.begin + least_first_bytes, range.end, page_bytes)}
            : Range{0, page_bytes};
    if (!copy_own_memory(address + wanted.begin, page.bytes->data() + wanted.begin,
                         wanted.end - wanted.begin)) {
      page.copied = page.used = {};
      return nullptr;
    }
    page.copied = wanted;
  }
  page.used = {std::min(page.used.begin, range.begin), std::max(page.used.end, range.end)};
  return page.bytes->data();
}

bool MemorySnapshot::copy(uintptr_t address, void* copy, size_t bytes) {
  for (auto* next = static_cast<char*>(copy); bytes > 0;) {
    const size_t offset = address % page_bytes;
    const size_t length = std::min(bytes, page_bytes - offset);
    const char* page = address < page_bytes ? nullptr : copy_of(address - offset, {offset, offset + length});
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
  for (char letter = 0; text.size() < most_bytes && copy(address++, &letter, 1) && letter != 0;) {
    text += letter;
  }
  return text;
}

}  // namespace jitscope
