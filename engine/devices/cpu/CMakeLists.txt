find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
llvm_map_components_to_libnames(llvm_libraries orcjit nativecodegen)

# Static and hidden, because Mesa and Numba bring their own LLVM into the same process.
add_library(jitscope_cpu MODULE accumulator.cpp arithmetic.cpp complex_arithmetic.cpp emit_kernel.cpp host.cpp
                                lanes.cpp library_calls.cpp llvm_backend.cpp)
target_include_directories(jitscope_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(jitscope_cpu PRIVATE jitscope_engine ${llvm_libraries})
target_link_options(jitscope_cpu PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--no-undefined)
set_target_properties(jitscope_cpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}")
