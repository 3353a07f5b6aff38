# Finds what the build needs, and names all that is missing in one message.

set(missing "")
macro(jitscope_need found debian_package)
  if(NOT ${found})
    list(APPEND missing ${debian_package})
  endif()
endmacro()

function(jitscope_refuse_to_build)
  list(JOIN ARGN " " packages)
  message(FATAL_ERROR "jitscope cannot be built until more is installed. On Debian 12, run\n"
                      " sudo apt install ${packages}\n"
                      "and try again. Elsewhere, install their equivalents; docs/install.md has the versions.")
endfunction()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)
  # Libraries cannot be looked for without a compiler.
  jitscope_refuse_to_build(g++ libfmt-dev python3-dev libsqlite3-dev libsodium-dev libcli11-dev nlohmann-json3-dev
                           llvm-19-dev libzstd-dev zlib1g-dev)
endif()
enable_language(C CXX)
find_package(Threads REQUIRED)

if(JITSCOPE_PORTABLE)
  find_path(JITSCOPE_HEADERS fmt/format.h REQUIRED)
endif()
# scripts/check-device brings them along to a machine that has no packages.
if(JITSCOPE_HEADERS AND EXISTS "${JITSCOPE_HEADERS}/fmt")
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_include_directories(fmt::fmt INTERFACE "${JITSCOPE_HEADERS}")
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
else()
  find_package(fmt 9 QUIET)
  jitscope_need(fmt_FOUND libfmt-dev)
endif()

find_package(Python 3.11 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module NumPy)
jitscope_need(Python_Development.Module_FOUND python3-dev)

if(JITSCOPE_STORAGE)
  find_package(SQLite3 3.35 QUIET)
  jitscope_need(SQLite3_FOUND libsqlite3-dev)
  # Static where it can be, since one small function is all that is used.
  find_library(SODIUM_LIBRARY NAMES libsodium.a sodium)
  find_path(SODIUM_INCLUDE_DIR sodium.h)
  jitscope_need(SODIUM_LIBRARY libsodium-dev)
  find_package(CLI11 QUIET)
  jitscope_need(CLI11_FOUND libcli11-dev)
  find_package(nlohmann_json QUIET)
  jitscope_need(nlohmann_json_FOUND nlohmann-json3-dev)
endif()

if(JITSCOPE_LLVM)
  find_package(LLVM 19.1 QUIET CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
  jitscope_need(LLVM_FOUND llvm-19-dev)
  # LLVM's libraries link these, and its package does not bring them.
  if(NOT LLVM_FOUND OR LLVM_ENABLE_ZSTD)
    jitscope_need(zstd_FOUND libzstd-dev)
  endif()
  if(NOT LLVM_FOUND OR LLVM_ENABLE_ZLIB)
    jitscope_need(ZLIB_FOUND zlib1g-dev)
  endif()
endif()

if(JITSCOPE_DESKTOP)
  find_package(Qt6 6.4 QUIET COMPONENTS Widgets)
  jitscope_need(Qt6_FOUND "qt6-base-dev libgl-dev")
endif()

if(JITSCOPE_TESTS)
  find_package(GTest QUIET)
  jitscope_need(GTest_FOUND "libgtest-dev libgmock-dev")
endif()

if(missing)
  jitscope_refuse_to_build(${missing})
endif()

execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 CONFIG QUIET)
if(NOT pybind11_FOUND OR NOT Python_NumPy_FOUND OR Python_NumPy_VERSION VERSION_LESS 2)
  message(FATAL_ERROR "jitscope needs NumPy 2 and pybind11 3 to build. In a virtual environment, run\n"
                      " ${Python_EXECUTABLE} -m pip install 'numpy>=2,<3' 'pybind11>=3,<4'")
endif()
