cmake_minimum_required(VERSION 3.25)
project(jitscope VERSION 0.1.0 LANGUAGES C CXX)

option(JITSCOPE_DESKTOP "Build the window (needs Qt 6 and QCustomPlot)" ON)
option(JITSCOPE_LLVM "Build the CPU code generator (needs LLVM 19)" ON)
option(JITSCOPE_TESTS "Build the tests (needs GoogleTest)" ON)

include(cmake/conventions.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.Embed)
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 CONFIG REQUIRED)

add_subdirectory(engine)
add_subdirectory(storage)
add_subdirectory(app/cli)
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
