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

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("jitscope-worker is started by the window; to record by hand, use `jitscope record`\n",
               stderr);
    return 2;
  }
  // Unbuffered, so that the window shows output as it is printed. The folder stays off the path until
  // jitscope is imported, or a file in it could stand in for a module of the standard library.
  std::vector<const char*> arguments{
      argv[1], "-u", "-c",
      "import sys; first = sys.path.pop(0); from jitscope.__main__ import main; "
      "sys.path.insert(0, first); sys.exit(main())"};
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
