# The tests compile it themselves. It is here so that clang-tidy sees it.
add_library(work_clock OBJECT work_clock.cpp)
target_link_libraries(work_clock PRIVATE Python::Module)
