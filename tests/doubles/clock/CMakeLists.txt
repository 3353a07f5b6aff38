# The tests compile them themselves. They are here so that clang-tidy sees them.
add_library(test_clocks OBJECT dice_clock.cpp work_clock.cpp)
target_link_libraries(test_clocks PRIVATE Python::Module)
