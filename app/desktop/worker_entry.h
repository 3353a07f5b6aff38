#pragma once

#include <array>

namespace jitscope::desktop {

/// What makes a Python run `jitscope` on the arguments that follow. It is unbuffered, so that the window
/// shows output as it is printed. The folder stays off the path until jitscope is imported, or a file in it
/// could stand in for a module of the standard library.
inline constexpr std::array<const char*, 3> workerEntry{
    "-u", "-c",
    "import sys; first = sys.path.pop(0); from jitscope.__main__ import main; "
    "sys.path.insert(0, first); sys.exit(main())"};

}  // namespace jitscope::desktop
