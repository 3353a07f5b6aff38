find_package(GTest REQUIRED)
include(GoogleTest)
find_package(CUDAToolkit QUIET)
add_subdirectory(doubles)
add_subdirectory(fuzz)

if(JITSCOPE_LLVM AND CMAKE_CXX_FLAGS_RELWITHDEBINFO MATCHES "-fsanitize=address,undefined")
  # That check reads the bytes in front of a function, and generated code may start a mapping.
  target_compile_options(jitscope_cpu PRIVATE -fno-sanitize=function)
endif()

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS engine/*_test.cpp storage/*_test.cpp )
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE jitscope_storage GTest::gmock_main)
set_source_files_properties(storage/profile_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            JITSCOPE_PROFILE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/storage/profiles")
if(CUDAToolkit_FOUND)
  set_source_files_properties(engine/devices/cuda_api_test.cpp PROPERTIES COMPILE_DEFINITIONS JITSCOPE_HAS_CUDA_HEADERS
                              COMPILE_OPTIONS "-isystem;$<JOIN:${CUDAToolkit_INCLUDE_DIRS},;-isystem;>")
endif()
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

# The module that scripts/check-device builds, which nothing else would show to be broken.
Python_add_library(engine_without_storage MODULE ../app/python/no_storage_bindings.cpp)
target_link_libraries(engine_without_storage PRIVATE engine_bindings)
set_target_properties(engine_without_storage PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/doubles")

set(environment "PYTHONPATH=${PROJECT_BINARY_DIR}/python" PYTHONDONTWRITEBYTECODE=1)

function(add_pytest name)
  add_test(NAME python.${name} COMMAND "${Python_EXECUTABLE}" -m pytest -q ${ARGN} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

function(add_qt_test source library)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  # Like the window, it finds the code generator in the package.
  set_target_properties(${name} PROPERTIES AUTOMOC ON BUILD_RPATH "${JITSCOPE_PACKAGE_DIR}")
  target_link_libraries(${name} PRIVATE ${library} Qt6::Test)
  add_test(NAME qt.${name} COMMAND ${name})
  set_tests_properties(qt.${name} PROPERTIES ENVIRONMENT
                       "${environment};JITSCOPE_TEST_DOUBLES=${PROJECT_BINARY_DIR}/doubles;QT_QPA_PLATFORM=offscreen;JITSCOPE_PACKAGE=${JITSCOPE_PACKAGE_DIR}")
endfunction()

if(JITSCOPE_LLVM)
  add_pytest(engine engine --ignore engine/devices)
  add_pytest(devices.ascend engine/devices -k ascend)
  add_pytest(devices.cuda engine/devices -k "not ascend")
  set_property(TEST python.devices.ascend python.devices.cuda APPEND PROPERTY ENVIRONMENT
               "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/doubles")
  add_pytest(app app/cli app/python programs faults)
  add_pytest(conformance conformance bench docs)
endif()

if(JITSCOPE_DESKTOP)
  find_package(Qt6 REQUIRED COMPONENTS Test)
  target_sources(unit_tests PRIVATE views/analysis/history_analysis_test.cpp)
  target_link_libraries(unit_tests PRIVATE jitscope_analysis)
  if(JITSCOPE_LLVM)
    add_qt_test(app/desktop/live_test.cpp jitscope_window)
    add_qt_test(app/desktop/ship_test.cpp jitscope_window)
    add_qt_test(app/desktop/views_test.cpp jitscope_window)
    add_qt_test(app/desktop/profile_views_test.cpp jitscope_window)
    add_executable(window_bench bench/window_bench.cpp)
    target_link_libraries(window_bench PRIVATE jitscope_window Qt6::Test)
    target_compile_definitions(window_bench PRIVATE JITSCOPE_BUILT_PACKAGE="${JITSCOPE_PACKAGE_DIR}")
    add_pytest(desktop app/desktop)
  endif()
endif()
