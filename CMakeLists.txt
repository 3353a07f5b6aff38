cmake_minimum_required(VERSION 3.25)

file(STRINGS pyproject.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(jitscope VERSION ${version} LANGUAGES NONE)

option(JITSCOPE_DESKTOP "Build the window (needs Qt 6 and QCustomPlot)" ON)
option(JITSCOPE_LLVM "Build the CPU code generator (needs LLVM 19)" ON)
option(JITSCOPE_STORAGE "Build sessions, profiles and the command line (needs SQLite, nlohmann-json and CLI11)" ON)
option(JITSCOPE_TESTS "Build the tests (needs GoogleTest)" ON)

include(cmake/dependencies.cmake)
include(cmake/conventions.cmake)

add_subdirectory(engine)
if(JITSCOPE_STORAGE)
  add_subdirectory(storage)
  add_subdirectory(app/cli)
elseif(JITSCOPE_DESKTOP OR JITSCOPE_TESTS)
  message(FATAL_ERROR "The window and the tests need JITSCOPE_STORAGE. Set JITSCOPE_DESKTOP=OFF and JITSCOPE_TESTS=OFF.")
endif()
add_subdirectory(app/python)

if(JITSCOPE_DESKTOP)
  if(NOT Python_Development.Embed_FOUND)
    message(FATAL_ERROR "The window embeds Python, and ${Python_EXECUTABLE} has no library to link. "
                        "Use an interpreter built with --enable-shared, or set JITSCOPE_DESKTOP=OFF.")
  endif()
  add_subdirectory(views)
  add_subdirectory(app/desktop)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
elseif(JITSCOPE_STORAGE)
  include(cmake/application.cmake)
endif()

if(JITSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
