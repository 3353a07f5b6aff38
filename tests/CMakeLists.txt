find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS engine/*_test.cpp storage/*_test.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE jitscope_storage GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

set(environment "PYTHONPATH=${PROJECT_BINARY_DIR}/python" PYTHONDONTWRITEBYTECODE=1)

function(add_pytest name)
  add_test(NAME python.${name} COMMAND "${Python_EXECUTABLE}" -m pytest -q ${ARGN} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

function(add_qt_test source library)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES AUTOMOC ON)
  target_link_libraries(${name} PRIVATE ${library} Qt6::Test)
  add_test(NAME qt.${name} COMMAND ${name})
  set_tests_properties(qt.${name} PROPERTIES ENVIRONMENT
                       "${environment};QT_QPA_PLATFORM=offscreen;JITSCOPE_WORKER=$<TARGET_FILE:jitscope-worker>")
endfunction()

if(JITSCOPE_LLVM)
  add_pytest(engine engine)
  add_pytest(app app/cli app/python)
  add_pytest(conformance conformance bench docs)
endif()

if(JITSCOPE_DESKTOP)
  find_package(Qt6 REQUIRED COMPONENTS Test)
  add_qt_test(views/function_table_model_test.cpp jitscope_models)
  if(JITSCOPE_LLVM)
    add_qt_test(app/desktop/main_window_test.cpp jitscope_window)
    add_pytest(desktop app/desktop)
  endif()
endif()
