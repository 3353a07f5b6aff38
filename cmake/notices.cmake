# The licences of others' code that ends up in our binaries. They are copied from the packages that the build
# uses, so they are those of the versions that were linked.

# The patterns are tried in turn.
function(jitscope_install_notice destination name)
  foreach(pattern IN LISTS ARGN)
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
  jitscope_install_notice("${destination}" pybind11 "${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE")
  jitscope_install_notice("${destination}" fmt ${debian}/libfmt-dev/copyright ${others}/fmt*/LICENSE*)
  jitscope_install_notice("${destination}" CLI11 ${debian}/libcli11-dev/copyright ${others}/cli11*/LICENSE*)
  jitscope_install_notice("${destination}" nlohmann-json ${debian}/nlohmann-json3-dev/copyright
                          ${others}/nlohmann*json*/LICENSE* ${others}/json-devel/LICENSE*)
  jitscope_install_notice("${destination}" libsodium ${debian}/libsodium-dev/copyright ${others}/libsodium*/LICENSE*)
  if(JITSCOPE_LLVM)
    jitscope_install_notice("${destination}" LLVM ${debian}/llvm-19-dev/copyright ${others}/llvm*/LICENSE*)
  endif()
endfunction()
