# Settings that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories("${PROJECT_SOURCE_DIR}")
# Designated initialisers leave members to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -ffp-contract=off)

# The importable package. Everything that ships is built into it, so its parts find each other.
set(JITSCOPE_PACKAGE_DIR "${PROJECT_BINARY_DIR}/python/jitscope")

# Copies files into the package whenever they change.
function(jitscope_stage target folder)
  set(copies "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(copy "${JITSCOPE_PACKAGE_DIR}/${folder}/${name}")
    add_custom_command(OUTPUT "${copy}" COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${copy}" DEPENDS "${source}")
    list(APPEND copies "${copy}")
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${copies})
endfunction()

# Reading the headers of pybind11 or Qt is most of the time that a file takes to compile or to lint, so such
# files are compiled in batches, each file in that of the first pattern that it fits. Names in anonymous
# namespaces must differ within a batch.
function(jitscope_batches result)
  cmake_parse_arguments(PARSE_ARGV 1 batch "" "" "EXCEPT")
  set(sources "")
  foreach(pattern IN LISTS batch_UNPARSED_ARGUMENTS)
    file(GLOB members CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${pattern}.cpp")
    list(REMOVE_ITEM members ${batch_EXCEPT} "")
    list(APPEND batch_EXCEPT ${members})
    list(TRANSFORM members REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
    string(MAKE_C_IDENTIFIER "${pattern}" name)
    string(JOIN "" text ${members})
    file(CONFIGURE OUTPUT "batch_${name}.cpp" CONTENT "${text}")
    list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/batch_${name}.cpp")
  endforeach()
  # GCC takes an included source for a header, whose classes should not hold types of an anonymous namespace.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
