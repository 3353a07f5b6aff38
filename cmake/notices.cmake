# The licences of others' code that ends up in our binaries. They are copied from the packages that the build
# uses, so they are those of the versions that were linked.

# It looks in the conda package, if the build is in such an environment, and then tries the patterns in turn.
function(jitscope_install_notice destination name conda_package)
  set(patterns ${ARGN})
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
  list(TRANSFORM prefixes APPEND "/conda-meta/${conda_package}-[0-9]*.json")
  file(GLOB records ${prefixes} "")
  foreach(record IN LISTS records)
    file(READ "${record}" json)
    string(JSON unpacked GET "${json}" extracted_package_dir)
    list(PREPEND patterns "${unpacked}/info/licenses/LICENSE*" "${unpacked}/info/licenses/*/LICENSE*")
  endforeach()
  foreach(pattern IN LISTS patterns)
    file(GLOB found "${pattern}")
    if(found)
      list(GET found 0 notice)
      file(REAL_PATH "${notice}" notice)
      install(FILES "${notice}" DESTINATION "${destination}" RENAME "${name}.txt")
      return()
    endif()
  endforeach()
  message(WARNING "The licence of ${name} was not found. Add it before you pass this build on to others.")
endfunction()

function(jitscope_install_notices destination)
  set(debian /usr/share/doc)
  set(others /usr/share/licenses)
  jitscope_install_notice("${destination}" pybind11 pybind11
                          "${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE")
  jitscope_install_notice("${destination}" fmt fmt ${debian}/libfmt-dev/copyright ${others}/fmt*/LICENSE*)
  jitscope_install_notice("${destination}" CLI11 cli11 ${debian}/libcli11-dev/copyright ${others}/cli11*/LICENSE*)
  jitscope_install_notice("${destination}" nlohmann-json nlohmann_json ${debian}/nlohmann-json3-dev/copyright
                          ${others}/nlohmann*json*/LICENSE* ${others}/json-devel/LICENSE*)
  jitscope_install_notice("${destination}" libsodium libsodium ${debian}/libsodium-dev/copyright
                          ${others}/libsodium*/LICENSE*)
  if(JITSCOPE_LLVM)
    jitscope_install_notice("${destination}" LLVM llvmdev ${debian}/llvm-19-dev/copyright ${others}/llvm*/LICENSE*)
  endif()
  if(JITSCOPE_PORTABLE)
    jitscope_install_notice("${destination}" zstd zstd)
  endif()
endfunction()
