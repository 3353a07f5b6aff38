#include "storage/record/termination.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

namespace jitscope::storage::termination {
namespace {

std::atomic<bool> has_come = false;
/// A forked child inherits the handler, but neither the timer nor the recorder's thread.
std::atomic<pid_t> deferring_process = 0;
timer_t repeater{};

/// The default action is back by now, so the signal's second coming ends the process.
void note_signal(int /*signal*/) {
  const int before = errno;
  has_come = true;
  const itimerspec patience{.it_value = {.tv_sec = 2}};
  if (deferring_process != getpid() || timer_settime(repeater, 0, &patience, nullptr) != 0) {
    kill(getpid(), SIGTERM);
  }
  errno = before;
}

sighandler_t present_handler() {
  struct sigaction action{};
  sigaction(SIGTERM, nullptr, &action);
  return action.sa_handler;
}

}  // namespace

void defer() {
  has_come = false;
  if (present_handler() != SIG_DFL && present_handler() != note_signal) return;
  sigevent again{};
  again.sigev_notify = SIGEV_SIGNAL;
  again.sigev_signo = SIGTERM;
  if (timer_create(CLOCK_MONOTONIC, &again, &repeater) != 0) return;
  deferring_process = getpid();
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGTERM, &action, nullptr);
}

bool is_due() { return has_come; }

void stop_deferring() {
  deferring_process = 0;
  if (has_come) kill(getpid(), SIGTERM);
}

}  // namespace jitscope::storage::termination
