#include "engine/core/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/core/errors.h"

namespace jitscope {
namespace {

constexpr std::array<std::string_view, 3> device_names{"cpu", "cuda", "ascend"};

}  // namespace

Device Device::named(std::string_view name) {
  const size_t colon = name.find(':');
  const auto* kind = std::ranges::find(device_names, name.substr(0, colon));
  const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  uint8_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (kind == device_names.end() || error != std::errc{} || end != digits.end() ||
      (kind == device_names.begin() && number != 0)) {
    throw UserError("cpu, cuda[:N] or ascend[:N]");
  }
  return {static_cast<Kind>(kind - device_names.begin()), number};
}

std::string Device::name() const {
  const std::string_view base = device_names[static_cast<size_t>(kind)];
  return number == 0 ? std::string(base) : fmt::format("{}:{}", base, number);
}

DeviceCounts& DeviceCounts::operator+=(const DeviceCounts& other) {
  using Counts = DeviceCounts;
  for (int64_t Counts::* count :
       {&Counts::transfer_ns, &Counts::launch_ns, &Counts::kernel_ns, &Counts::transfers,
        &Counts::transfer_bytes, &Counts::launches, &Counts::replays, &Counts::host_fallbacks}) {
    this->*count += other.*count;
  }
  return *this;
}

}  // namespace jitscope
