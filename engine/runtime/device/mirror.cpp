#include "engine/runtime/device/mirror.h"

#include <algorithm>
#include <cstring>

namespace jitscope {

void Mirror::bring_to_device() {
  if (address == 0) {
    device_block = accelerator->allocate(bytes);
    address = device_block.address();
  }
  if (!is_on_device) accelerator->upload(address, host, bytes);
  is_on_device = true;
}

void Mirror::bring_to_host(Caller& caller) {
  if (host == nullptr) {
    host_block.reset(static_cast<char*>(MemoryPool::shared().allocate(std::max<size_t>(bytes, 1))));
    if (!host_block) throw std::bad_alloc();
    host = host_block.get();
  }
  if (is_on_host) return;
  accelerator->download(host, address, bytes, caller, is_on_host);
  is_on_host = true;
}

void Mirror::bring_part_to_host(const char* begin, const char* end, Caller& caller) {
  // Below this, a program that walks the items gains more from one whole copy.
  constexpr size_t least_bytes_spared = 1 << 20;
  const size_t first = static_cast<size_t>(begin - host) / MemoryPool::alignment * MemoryPool::alignment;
  const size_t count = static_cast<size_t>(end - host) - first;
  if (is_on_host || bytes - count < std::max(count, least_bytes_spared)) return bring_to_host(caller);
  accelerator->download(host + first, address + first, count, caller, is_on_host);
}

void Mirror::move_host_side_to(char* memory) {
  if (host != nullptr && is_on_host && bytes > 0) std::memcpy(memory, host, bytes);
  host = memory;
  host_block.reset();
}

}  // namespace jitscope
