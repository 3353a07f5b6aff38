option(JITSCOPE_FUZZERS "Link the targets of scripts/fuzz (needs Clang's libFuzzer)" OFF)

# The sources under test are compiled once more, with coverage, and take the place of the library's.
function(add_fuzzer name)
  if(JITSCOPE_FUZZERS)
    list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cpp ${ARGN})
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -static-libsan)
  else()
    # So that it keeps compiling, and is linted.
    add_library(fuzz_${name} OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE jitscope_storage)
endfunction()

add_fuzzer(call_chunk storage/format/call_chunk.cpp storage/read/call_index.cpp)
add_fuzzer(journal_codec storage/format/journal_codec.cpp storage/format/stored_setting.cpp engine/records/pattern.cpp)
add_fuzzer(sample_chunk storage/format/sample_chunk.cpp storage/analysis/time_use.cpp engine/records/stacks.cpp)
add_fuzzer(profile storage/profile/profile_reader.cpp storage/profile/relaxed_json.cpp engine/settings/settings.cpp)
