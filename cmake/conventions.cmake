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
if(JITSCOPE_PORTABLE)
  # Hidden, since NumPy loads the system's C++ library into the same process. The unwinder stays the system's,
  # because glibc uses that one to end a thread.
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--as-needed)
endif()

# The importable package. Everything that ships is built into it, so its parts find each other.
set(JITSCOPE_PACKAGE_DIR "${PROJECT_BINARY_DIR}/python/jitscope")
if(SKBUILD)
  set(JITSCOPE_INSTALLED_PACKAGE_DIR jitscope)
else()
  set(JITSCOPE_INSTALLED_PACKAGE_DIR lib/jitscope/python/jitscope)
endif()

# All that is in the package, without the tests.
add_custom_target(product)

# Builds targets into the package, and installs them with it. Nothing else that is built is installed.
function(jitscope_ship)
  # The engine finds its code generator beside itself. The run path is final from the start, or CMake would pad it
  # with an empty entry, which stands for the working folder.
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}" RUNTIME_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}")
  add_dependencies(product ${ARGN})
  install(TARGETS ${ARGN} DESTINATION "${JITSCOPE_INSTALLED_PACKAGE_DIR}")
endfunction()

# Copies files into the package whenever they change, and installs them with it.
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
  add_dependencies(product ${target})
  cmake_path(SET destination NORMALIZE "${JITSCOPE_INSTALLED_PACKAGE_DIR}/${folder}")
  install(FILES ${ARGN} DESTINATION "${destination}")
endfunction()

# Reading headers is most of the time that a file takes to compile or to lint, so the files of each folder are
# compiled as one. Names in their anonymous namespaces must differ.
function(jitscope_batches result)
  cmake_parse_arguments(PARSE_ARGV 1 batch "" "" "EXCEPT")
  set(sources "")
  foreach(folder IN LISTS batch_UNPARSED_ARGUMENTS)
    file(GLOB members CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
    list(REMOVE_ITEM members ${batch_EXCEPT} "")
    list(TRANSFORM members REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
    string(MAKE_C_IDENTIFIER "${folder}" name)
    string(JOIN "" text ${members})
    file(CONFIGURE OUTPUT "batch_${name}.cpp" CONTENT "${text}")
    list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/batch_${name}.cpp")
  endforeach()
  # GCC takes an included source for a header, whose classes should not hold types of an anonymous namespace.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
