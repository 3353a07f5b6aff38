add_library(jitscope_window STATIC main_window.cpp output_pane.cpp program_run.cpp)
target_link_libraries(jitscope_window PUBLIC jitscope_widgets)
set_target_properties(jitscope_window PROPERTIES AUTOMOC ON)
set_source_files_properties(program_run.cpp PROPERTIES COMPILE_DEFINITIONS JITSCOPE_BUILD_PYTHON="${Python_EXECUTABLE}")

add_executable(jitscope-desktop main.cpp)
target_link_libraries(jitscope-desktop PRIVATE jitscope_window)

add_executable(jitscope-worker worker.cpp)
target_link_libraries(jitscope-worker PRIVATE pybind11::headers Python::Python)

set_target_properties(jitscope-desktop jitscope-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}")
