set(folders analysis export format join profile read record sqlite)
list(TRANSFORM folders PREPEND storage/)
jitscope_batches(sources ${folders})
add_library(jitscope_storage STATIC ${sources})
target_link_libraries(jitscope_storage PUBLIC jitscope_engine PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json
                      "${SODIUM_LIBRARY}")
target_include_directories(jitscope_storage SYSTEM PRIVATE "${SODIUM_INCLUDE_DIR}")
target_compile_definitions(jitscope_storage PUBLIC JITSCOPE_VERSION="${PROJECT_VERSION}")
