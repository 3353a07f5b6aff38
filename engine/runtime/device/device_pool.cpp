#include "engine/runtime/device/device_pool.h"

#include <algorithm>
#include <bit>

#include "engine/core/memory_pool.h"

namespace jitscope {

DeviceBlock& DeviceBlock::operator=(Block&& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(address_, other.address_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

DevicePool::Block::~Block() {
  if (address_ != 0) pool_->kept_.emplace(bytes_, address_);
}

size_t DevicePool::size_class(size_t bytes) {
  constexpr size_t smallest = 512;
  return round_up(std::max<size_t>(bytes, 1), std::max(smallest, std::bit_floor(bytes) / 8));
}

DeviceBlock DevicePool::allocate(size_t bytes) {
  Block block;
  block.pool_ = this;
  block.bytes_ = size_class(bytes);
  const auto found = kept_.lower_bound({block.bytes_, 0});
  const bool is_kept = found != kept_.end() && found->first == block.bytes_;
  block.address_ = is_kept ? kept_.extract(found).value().second : driver_.allocate(block.bytes_);
  return block;
}

void DevicePool::trim() {
  while (!kept_.empty()) driver_.release(kept_.extract(kept_.begin()).value().second);
}

}  // namespace jitscope
