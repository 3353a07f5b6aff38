add_subdirectory(ascend)
add_subdirectory(cuda)
