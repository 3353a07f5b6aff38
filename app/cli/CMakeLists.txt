find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(jitscope_cli STATIC command_line.cpp report_json.cpp report_text.cpp)
target_link_libraries(jitscope_cli PUBLIC jitscope_storage PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
