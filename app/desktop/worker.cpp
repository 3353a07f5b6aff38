// jitscope-worker PYTHON ARGS...: the window's child process, which embeds CPython and runs `jitscope
// ARGS...`.
//
// PYTHON is the interpreter whose environment it takes on. It becomes sys.executable, so that the
// program's own subprocesses work.

#include <pybind11/embed.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "app/desktop/worker_entry.h"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("jitscope-worker is started by the window; to record by hand, use `jitscope record`\n",
               stderr);
    return 2;
  }
  using jitscope::desktop::workerEntry;
  std::vector<const char*> arguments{argv[1]};
  arguments.insert(arguments.end(), workerEntry.begin(), workerEntry.end());
  arguments.insert(arguments.end(), argv + 2, argv + argc);
  try {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    pybind11::initialize_interpreter(&config, static_cast<int>(arguments.size()), arguments.data(), false);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "jitscope: cannot start Python from %s: %s\n", argv[1], error.what());
    return 2;
  }
  // Ends as `python` does: traceback, other threads, exit handlers, exit status.
  return Py_RunMain();
}
