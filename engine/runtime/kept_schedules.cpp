#include "engine/runtime/kept_schedules.h"

#include <fmt/format.h>

#include <atomic>
#include <sstream>

#include "engine/core/disk_cache.h"

namespace jitscope::kept_schedules {
namespace {

/// Never freed, so that a reader needs no lock, which a fork could find taken.
std::atomic<const KernelSchedules*> of_profile = nullptr;

const DiskCache& disk() {
  static const DiskCache& cache = *new DiskCache(DiskCache::of_this_user());
  return cache;
}

}  // namespace

void use(KernelSchedules from_profile) {
  const KernelSchedules* before = of_profile;
  if (before == nullptr ? from_profile.empty() : *before == from_profile) return;
  of_profile = new KernelSchedules(std::move(from_profile));
}

std::optional<KernelSchedule> find(const std::string& digest) {
  if (const KernelSchedules* given = of_profile) {
    for (const char* name : {digest.c_str(), "*"}) {
      if (given->contains(name)) return given->at(name);
    }
  }
  std::istringstream words(disk().load(digest).value_or(""));
  KernelSchedule schedule;
  std::string chunk;
  if (!(words >> schedule.vector_bits >> schedule.unrolling >> chunk)) return std::nullopt;
  schedule.chunk = KernelSchedule::chunk_named(chunk).value_or(schedule.chunk);
  return schedule.is_valid() ? std::optional(schedule) : std::nullopt;
}

void keep(const std::string& digest, const KernelSchedule& schedule) {
  disk().store(digest,
               fmt::format("{} {} {}", schedule.vector_bits, schedule.unrolling, schedule.chunk_name()));
}

}  // namespace jitscope::kept_schedules
