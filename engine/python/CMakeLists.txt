# Reading pybind11's headers is most of the time that a file here takes to compile or to lint, so files are
# compiled in a few batches. Names in anonymous namespaces must therefore differ within a batch.
set(batches "[a-c]*" "d*" "[e-z]*" "capture/[a-h]*" "capture/[i-m]*" "capture/n*" "capture/[o-z]*" "codecs/*")
set(sources "")
foreach(pattern IN LISTS batches)
  file(GLOB members CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${pattern}.cpp")
  # It defines the tables that the others import.
  list(REMOVE_ITEM members engine/python/numpy_api.cpp)
  list(TRANSFORM members REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  string(MAKE_C_IDENTIFIER "${pattern}" name)
  string(JOIN "" text ${members})
  file(CONFIGURE OUTPUT "batch_${name}.cpp" CONTENT "${text}")
  list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/batch_${name}.cpp")
endforeach()

add_library(jitscope_engine_python STATIC ${sources} numpy_api.cpp)
target_link_libraries(jitscope_engine_python PUBLIC jitscope_engine pybind11::headers Python::NumPy)
# GCC takes an included source for a header, whose classes should not hold types of an anonymous namespace.
target_compile_options(jitscope_engine_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
