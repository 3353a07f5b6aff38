jitscope_batches(sources app/cli)
add_library(jitscope_cli STATIC ${sources})
target_link_libraries(jitscope_cli PUBLIC jitscope_storage PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
