file(GLOB sources CONFIGURE_DEPENDS core/*.cpp ops/*.cpp graph/*.cpp kernel/*.cpp runtime/*.cpp policy/*.cpp replay/*.cpp
     runtime/device/*.cpp devices/*.cpp devices/cuda/*.cpp devices/ascend/*.cpp)
add_library(jitscope_engine STATIC ${sources} devices/cpu/cpu.cpp)
target_link_libraries(jitscope_engine PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
# At -O2, GCC leaves a loop of unknown length unvectorised.
set_source_files_properties(runtime/sparse.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_subdirectory(python)
if(JITSCOPE_LLVM)
  add_subdirectory(devices/cpu)
endif()
