#include "engine/core/hardware.h"

#include <fmt/format.h>
#include <sched.h>

#include <fstream>

namespace jitscope {
namespace {

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "an unknown processor";
}

}  // namespace

int usable_cores() {
  static const int cores = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  return cores;
}

const std::string& describe_hardware() {
  static const std::string& text = *new std::string(
      fmt::format("{}, {} core{}", processor_name(), usable_cores(), usable_cores() == 1 ? "" : "s"));
  return text;
}

}  // namespace jitscope
