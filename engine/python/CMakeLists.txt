file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(jitscope_engine_python STATIC ${sources})
target_link_libraries(jitscope_engine_python PUBLIC jitscope_engine pybind11::headers Python::NumPy)
