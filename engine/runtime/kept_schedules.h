#pragma once

#include "engine/core/kernel_schedule.h"

/// The winners of earlier trials, on disk and in the profile. Any thread may call these.
namespace jitscope::kept_schedules {

/// They come before those on disk, for graphs that are compiled from now on. "*" stands for every other
/// kernel.
void use(KernelSchedules from_profile);
std::optional<KernelSchedule> find(const std::string& digest);
void keep(const std::string& digest, const KernelSchedule& schedule);

}  // namespace jitscope::kept_schedules
