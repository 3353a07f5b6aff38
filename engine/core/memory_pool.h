#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

namespace jitscope {

/// Hands out 64-byte-aligned blocks and keeps freed ones, so that a steady call faults in no fresh pages.
class MemoryPool {
 public:
  static constexpr size_t alignment = 64;
  /// A block's capacity lies this far before it.
  static constexpr size_t header_bytes = alignment;
  /// The most that the shared pool keeps.
  static constexpr size_t shared_bytes = size_t{256} << 20;

  /// Told of each block of any pool, on the thread that takes it or gives it back.
  struct Observer {
    void (*allocated)(void* block, size_t bytes);
    void (*released)(void* block);
  };
  static inline std::atomic<const Observer*> observer = nullptr;

  explicit MemoryPool(size_t most_kept_bytes) : most_kept_bytes_(most_kept_bytes) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { trim(); }

  /// The pool behind results and temporaries. It outlives the interpreter, and survives fork.
  static MemoryPool& shared();

  /// Null when the system has no memory left.
  void* allocate(size_t bytes);
  void release(void* block);
  /// How many bytes of a live block may be used.
  static size_t capacity(const void* block);

  /// Gives every kept block back to the system.
  void trim();
  void keep_at_most(size_t bytes);
  [[nodiscard]] size_t kept_bytes() const;

 private:
  void* reuse(size_t bytes);

  void shrink_to(size_t bytes);

  size_t most_kept_bytes_;
  mutable std::mutex mutex_;
  std::multimap<size_t, void*> kept_;
  size_t kept_bytes_ = 0;
};

struct ReturnToSharedPool {
  void operator()(char* block) const { MemoryPool::shared().release(block); }
};
using PooledBlock = std::unique_ptr<char, ReturnToSharedPool>;

/// glibc gives the top of its heap back to the system as soon as a few temporaries are freed, and faults it
/// in again for the next. That can take a third of a NumPy program's time, and how often depends on what else
/// is in the heap.
void stop_heap_churn();

/// For large memory that is yet to be touched, which then faults in far less often.
void ask_for_huge_pages(void* start, size_t bytes);

/// Below this, `calloc` too writes its zeros.
inline constexpr size_t lazy_from_bytes = size_t{128} << 10;

/// Zeroes private memory. Large stretches that have no pages yet get none, as with `calloc`.
void clear_lazily(char* start, size_t bytes);

constexpr size_t round_up(size_t bytes, size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

}  // namespace jitscope
