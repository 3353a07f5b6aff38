#include "engine/python/sampling/process_state.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <string>

namespace jitscope::python {
namespace {

std::string start_of_file(const std::string& path) {
  std::array<char, 128> bytes{};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  const ssize_t length = read(file, bytes.data(), bytes.size());
  close(file);
  return {bytes.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

std::optional<int64_t> time_on(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

std::optional<int64_t> processor_time_ns(ThreadId thread) {
  // As the kernel numbers a thread's clock. pthread_getcpuclockid would crash on a thread that has ended.
  return time_on(static_cast<clockid_t>(~thread << 3 | 6));
}

bool is_runnable(ThreadId thread) {
  const std::string status = start_of_file(fmt::format("/proc/self/task/{}/stat", thread));
  const size_t end_of_name = status.rfind(')');
  return end_of_name != std::string::npos && status.compare(end_of_name, 3, ") R") == 0;
}

int64_t process_time_ns() { return time_on(CLOCK_PROCESS_CPUTIME_ID).value_or(0); }

int64_t runnable_threads_of_the_machine() {
  // Three load averages, then "runnable/all".
  const std::string load = start_of_file("/proc/loadavg");
  return std::strtoll(load.c_str() + load.rfind(' ', load.find('/')) + 1, nullptr, 10);
}

int cores_of_this_thread() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

int64_t resident_bytes() {
  const std::string pages = start_of_file("/proc/self/statm");
  return std::strtoll(pages.c_str() + pages.find(' ') + 1, nullptr, 10) * sysconf(_SC_PAGESIZE);
}

int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

void keep_descriptors_apart() {
  // close_range(CLOSE_RANGE_UNSHARE), which older C libraries lack. Before Linux 5.9 it does nothing.
  constexpr long close_range_call = 436;
  constexpr unsigned unshare = 2;
  syscall(close_range_call, 0U, ~0U, unshare);
}

void wake_promptly() {
  prctl(PR_SET_TIMERSLACK, 1);
  // The kernel's sched_attr, which older C libraries lack. From Linux 6.12, a short slice lets a thread in
  // first.
  struct {
    uint32_t size = sizeof(*this);
    uint32_t policy = SCHED_OTHER;
    uint64_t flags = 0;
    int32_t nice = getpriority(PRIO_PROCESS, 0);
    uint32_t priority = 0;
    uint64_t slice_ns = 100'000;
    std::array<uint64_t, 2> unused{};
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace jitscope::python
