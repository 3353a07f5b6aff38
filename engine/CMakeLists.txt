file(GLOB sources CONFIGURE_DEPENDS reasons/*.cpp core/*.cpp graph/*.cpp ops/*.cpp kernel/*.cpp devices/interface/*.cpp
     devices/cuda/*.cpp devices/ascend/*.cpp devices/*.cpp runtime/host/*.cpp runtime/device/*.cpp runtime/*.cpp
     settings/*.cpp records/*.cpp policy/*.cpp replay/*.cpp)
add_library(jitscope_engine STATIC ${sources} devices/cpu/cpu.cpp)
target_link_libraries(jitscope_engine PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
# At -O2, GCC leaves a loop of unknown length unvectorised.
set_source_files_properties(runtime/host/sparse.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(ops/quick_math.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
# Neither has to round as NumPy does.
set_source_files_properties(runtime/host/blocked_product.cpp runtime/host/machine_reach.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")

add_subdirectory(python)
if(JITSCOPE_LLVM)
  add_subdirectory(devices/cpu)
endif()
