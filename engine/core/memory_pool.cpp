#include "engine/core/memory_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "engine/core/fork.h"

namespace jitscope {
namespace {

constexpr size_t header_bytes = MemoryPool::header_bytes;
constexpr size_t page_bytes = 4096;
constexpr size_t huge_page_bytes = size_t{2} << 20;
/// From here, malloc always takes fresh pages from the system.
constexpr size_t most_rewritten_bytes = size_t{32} << 20;

void* allocate_fresh(size_t bytes) {
  const bool huge = bytes >= huge_page_bytes;
  void* start = nullptr;
  if (posix_memalign(&start, huge ? page_bytes : MemoryPool::alignment, header_bytes + bytes) != 0) {
    return nullptr;
  }
  ask_for_huge_pages(start, bytes);
  std::memcpy(start, &bytes, sizeof bytes);
  return static_cast<char*>(start) + header_bytes;
}

/// Whether most pages are in memory already, where writing zeros is cheaper than faulting them in again.
bool is_worth_keeping(void* first_page, size_t bytes, size_t bytes_per_page) {
  if (bytes > most_rewritten_bytes) return false;
  std::vector<unsigned char> pages(bytes / bytes_per_page);
  if (mincore(first_page, bytes, pages.data()) != 0) return true;
  return 2 * std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; }) >
         std::ssize(pages);
}

void free_block(void* block) { std::free(static_cast<char*>(block) - header_bytes); }

}  // namespace

void stop_heap_churn() {
  // Freeing a block raises glibc's thresholds to its size, and twice that, unless the program has set its
  // own.
  constexpr size_t bytes = size_t{16} << 20;
  void* volatile untouched = std::malloc(bytes);
  std::free(untouched);
}

void ask_for_huge_pages(void* start, size_t bytes) {
  if (bytes >= huge_page_bytes && std::align(page_bytes, 1, start, bytes) != nullptr) {
    madvise(start, bytes, MADV_HUGEPAGE);
  }
}

void clear_lazily(char* start, size_t bytes) {
  static const auto system_page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* first_page = start;
  size_t rest = bytes;
  if (bytes >= lazy_from_bytes && std::align(system_page_bytes, 1, first_page, rest) != nullptr) {
    const size_t whole = rest - rest % system_page_bytes;
    if (!is_worth_keeping(first_page, whole, system_page_bytes) &&
        madvise(first_page, whole, MADV_DONTNEED) == 0) {
      std::memset(start, 0, bytes - rest);
      std::memset(static_cast<char*>(first_page) + whole, 0, rest - whole);
      return;
    }
  }
  std::memset(start, 0, bytes);
}

MemoryPool& MemoryPool::shared() {
  static MemoryPool* const pool = [] {
    const auto unlock = [] { shared().mutex_.unlock(); };
    on_fork(ForkStage::memory_pool, {[] { shared().mutex_.lock(); }, unlock, unlock});
    return new MemoryPool(shared_bytes);
  }();
  return *pool;
}

size_t MemoryPool::capacity(const void* block) {
  size_t bytes = 0;
  std::memcpy(&bytes, static_cast<const char*>(block) - header_bytes, sizeof bytes);
  return bytes;
}

void* MemoryPool::reuse(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto closest = kept_.lower_bound(bytes);
  // A loose fit would pin far more memory than the caller uses.
  if (closest == kept_.end() || closest->first > bytes + bytes / 8) return nullptr;
  void* block = closest->second;
  kept_bytes_ -= closest->first;
  kept_.erase(closest);
  return block;
}

void* MemoryPool::allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX) return nullptr;
  bytes = round_up(bytes, alignment);
  void* block = reuse(bytes);
  if (block == nullptr) block = allocate_fresh(bytes);
  if (block == nullptr) {
    trim();
    block = allocate_fresh(bytes);
  }
  if (const Observer* told = observer; told != nullptr && block != nullptr) told->allocated(block, bytes);
  return block;
}

void MemoryPool::release(void* block) {
  if (block == nullptr) return;
  if (const Observer* told = observer) told->released(block);
  const size_t bytes = capacity(block);
  const std::scoped_lock lock(mutex_);
  if (bytes > most_kept_bytes_) return free_block(block);
  shrink_to(most_kept_bytes_ - bytes);
  // In front of its equals: the block freed last is the likeliest to be in cache.
  kept_.emplace_hint(kept_.lower_bound(bytes), bytes, block);
  kept_bytes_ += bytes;
}

void MemoryPool::shrink_to(size_t bytes) {
  while (!kept_.empty() && (kept_bytes_ > bytes || bytes == 0)) {
    kept_bytes_ -= kept_.begin()->first;
    free_block(kept_.begin()->second);
    kept_.erase(kept_.begin());
  }
}

void MemoryPool::trim() {
  const std::scoped_lock lock(mutex_);
  shrink_to(0);
}

void MemoryPool::keep_at_most(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  most_kept_bytes_ = bytes;
  shrink_to(bytes);
}

size_t MemoryPool::kept_bytes() const {
  const std::scoped_lock lock(mutex_);
  return kept_bytes_;
}

}  // namespace jitscope
