set(folders reasons core graph ops kernel devices/interface devices/cuda devices/ascend devices runtime/host runtime/device
    runtime settings records policy replay)
list(TRANSFORM folders PREPEND engine/)
# These have options of their own.
set(alone ops/quick_math.cpp runtime/host/blocked_product.cpp runtime/host/machine_reach.cpp runtime/host/sparse.cpp)
list(TRANSFORM alone PREPEND engine/ OUTPUT_VARIABLE unbatched)
jitscope_batches(sources ${folders} EXCEPT ${unbatched})
add_library(jitscope_engine STATIC ${sources} ${alone} devices/cpu/cpu.cpp)
target_link_libraries(jitscope_engine PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} rt)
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
