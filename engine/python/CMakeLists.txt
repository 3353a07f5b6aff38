set(folders api bytecode guards execution routines sampling capture capture/numpy capture/language capture/flow eager dispatch)
list(TRANSFORM folders PREPEND engine/python/)
# The first defines the tables of NumPy that the others import, and the rest read CPython's internal headers.
set(alone engine/python/api/numpy_api.cpp engine/python/bytecode/interruptions.cpp
          engine/python/bytecode/raw_frames.cpp engine/python/bytecode/running_frame.cpp)
jitscope_batches(sources ${folders} EXCEPT ${alone})
list(TRANSFORM alone PREPEND "${PROJECT_SOURCE_DIR}/")
add_library(jitscope_engine_python STATIC ${sources} ${alone})
target_link_libraries(jitscope_engine_python PUBLIC jitscope_engine pybind11::headers Python::NumPy)
