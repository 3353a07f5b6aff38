find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)
llvm_map_components_to_libnames(llvm_libraries bitwriter orcjit nativecodegen)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu\\.cpp$")
# Static and hidden, because Mesa and Numba bring their own LLVM into the same process.
add_library(jitscope_cpu MODULE ${sources})
target_include_directories(jitscope_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(jitscope_cpu PRIVATE jitscope_engine ${llvm_libraries})
target_link_options(jitscope_cpu PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--no-undefined)
set_target_properties(jitscope_cpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}")
