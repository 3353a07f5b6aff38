add_subdirectory(ascend)
add_subdirectory(cuda)
add_subdirectory(clock)
