#include "engine/runtime/device/staging.h"

#include <algorithm>
#include <cstring>

#include "engine/core/hardware.h"
#include "engine/core/memory_pool.h"
#include "engine/runtime/device/device_pool.h"
#include "engine/runtime/device/meter.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope {
namespace {

/// One core moves a fifth of what the link to a GPU does, and less into pages that are new.
void copy_on_host(char* to, const char* from, size_t bytes) {
  constexpr size_t task_bytes = 256 << 10;
  constexpr int most_threads = 12;
  if (bytes < 4 * task_bytes) return static_cast<void>(std::memcpy(to, from, bytes));
  const int allowed = DeviceMeter::of_this_thread().threads;
  ThreadPool::shared().run(static_cast<int64_t>((bytes + task_bytes - 1) / task_bytes),
                           std::min(allowed > 0 ? allowed : usable_cores(), most_threads),
                           [&](int64_t task, int /*worker*/) {
                             const size_t start = task * task_bytes;
                             std::memcpy(to + start, from + start, std::min(task_bytes, bytes - start));
                           });
}

}  // namespace

void Staging::prepare() {
  for (Piece& piece : pieces_) {
    if (piece.last_use != nullptr) continue;
    if (piece.memory == nullptr) {
      piece.memory = static_cast<char*>(driver_.allocate_pinned(piece_bytes + slot_bytes));
    }
    if (piece.memory == nullptr) {
      throw OutOfDeviceMemory("there is no pinned memory left for copies to a device");
    }
    piece.last_use = driver_.create_event();
    driver_.record(piece.last_use);
  }
}

void Staging::upload(DeviceAddress to, const char* from, size_t bytes) {
  prepare();
  for (size_t done = 0; done < bytes;) {
    if (used_bytes_ == piece_bytes) {
      driver_.record(pieces_[current_].last_use);
      driver_.wait_for(pieces_[1 - current_].last_use);
      current_ = 1 - current_;
      used_bytes_ = 0;
    }
    const size_t part = std::min(bytes - done, piece_bytes - used_bytes_);
    char* const pinned = pieces_[current_].memory + used_bytes_;
    copy_on_host(pinned, from + done, part);
    driver_.upload(to + done, pinned, part);
    used_bytes_ += round_up(part, MemoryPool::alignment);
    done += part;
  }
}

void Staging::download_to_slot(DeviceAddress from, size_t bytes) {
  prepare();
  driver_.download(pieces_[0].memory + piece_bytes, from, bytes);
}

void Staging::download(char* to, DeviceAddress from, size_t bytes) {
  prepare();
  const auto piece_at = [&](size_t start) -> Piece& { return pieces_[start / piece_bytes % 2]; };
  const auto ask_for = [&](size_t start) {
    if (start >= bytes) return;
    driver_.download(piece_at(start).memory, from + start, std::min(piece_bytes, bytes - start));
    driver_.record(piece_at(start).last_use);
  };
  // Should a wait fail, the next upload must not fill a piece that a queued copy will overwrite.
  used_bytes_ = piece_bytes;
  ask_for(0);
  for (size_t start = 0; start < bytes; start += piece_bytes) {
    ask_for(start + piece_bytes);
    driver_.wait_for(piece_at(start).last_use);
    copy_on_host(to + start, piece_at(start).memory, std::min(piece_bytes, bytes - start));
  }
  if (bytes > 0) used_bytes_ = 0;
}

}  // namespace jitscope
