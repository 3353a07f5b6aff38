jitscope_batches(window_sources app/desktop EXCEPT app/desktop/main.cpp)
file(GLOB window_headers CONFIGURE_DEPENDS *.h)
add_library(jitscope_window STATIC ${window_sources} ${window_headers})
target_link_libraries(jitscope_window PUBLIC jitscope_widgets)
target_compile_definitions(jitscope_window PRIVATE JITSCOPE_BUILD_PYTHON="${Python_EXECUTABLE}")
set_target_properties(jitscope_window PROPERTIES AUTOMOC ON)

add_executable(jitscope-desktop main.cpp)
target_link_libraries(jitscope-desktop PRIVATE jitscope_window)

jitscope_ship(jitscope-desktop)
jitscope_stage(jitscope_icon . "${PROJECT_SOURCE_DIR}/resources/desktop/jitscope.svg")
