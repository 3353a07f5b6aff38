# Stand-ins for CUDA's libraries, under their names. They are never installed.
set(CMAKE_CXX_VISIBILITY_PRESET default)

function(add_cuda_double name version)
  add_library(${name}_double SHARED ${ARGN})
  set_target_properties(${name}_double PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/doubles")
  target_link_libraries(${name}_double PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

add_cuda_double(cuda 1 driver.cpp threads.cpp)
add_cuda_double(nvrtc 13 nvrtc.cpp)
add_cuda_double(cublas 13 cublas.cpp)
target_link_libraries(cublas_double PRIVATE cuda_double)

set(real_nvrtc "")
if(CUDAToolkit_FOUND AND CUDA_nvrtc_LIBRARY)
  file(REAL_PATH "${CUDA_nvrtc_LIBRARY}" real_nvrtc)
endif()
target_compile_definitions(nvrtc_double PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}" REAL_NVRTC="${real_nvrtc}"
                                                PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
# Sanitizers lose track of code that changes stacks.
set_source_files_properties(threads.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
