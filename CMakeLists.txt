cmake_minimum_required(VERSION 3.25)
project(jitscope VERSION 0.1.0 LANGUAGES C CXX)

option(JITSCOPE_DESKTOP "Build the window (needs Qt 6 and QCustomPlot)" ON)
option(JITSCOPE_LLVM "Build the CPU code generator (needs LLVM 19)" ON)
option(JITSCOPE_STORAGE "Build sessions, profiles and the command line (needs SQLite, nlohmann-json and CLI11)" ON)
option(JITSCOPE_TESTS "Build the tests (needs GoogleTest)" ON)

include(cmake/conventions.cmake)

find_package(Threads REQUIRED)
if(JITSCOPE_HEADERS AND EXISTS "${JITSCOPE_HEADERS}/fmt")
  # Brought along to a machine that has no packages; see scripts/check-device.
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_include_directories(fmt::fmt INTERFACE "${JITSCOPE_HEADERS}")
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
else()
  find_package(fmt REQUIRED)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.Embed)
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 CONFIG REQUIRED)

add_subdirectory(engine)
if(JITSCOPE_STORAGE)
  find_package(SQLite3 REQUIRED)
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
  find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport)
  find_package(QCustomPlotQt6 REQUIRED)
  add_subdirectory(views)
  add_subdirectory(app/desktop)
endif()

if(JITSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
