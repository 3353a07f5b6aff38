llvm_map_components_to_libnames(llvm_libraries bitwriter orcjit native)

jitscope_batches(sources engine/devices/cpu EXCEPT engine/devices/cpu/cpu.cpp)
# Static and hidden, because Mesa and Numba bring their own LLVM into the same process.
add_library(jitscope_cpu MODULE ${sources})
target_include_directories(jitscope_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(jitscope_cpu PRIVATE jitscope_engine ${llvm_libraries})
target_link_options(jitscope_cpu PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--no-undefined)
target_link_options(jitscope_cpu PRIVATE LINKER:--wrap=__cxa_atexit LINKER:--wrap=pthread_atfork)
# LLVM asks for Z3, of which nothing is used, and which few machines have.
target_link_options(jitscope_cpu PRIVATE LINKER:--as-needed)
jitscope_ship(jitscope_cpu)
