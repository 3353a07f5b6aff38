# What a wheel holds beside the package.

include("${CMAKE_CURRENT_LIST_DIR}/notices.cmake")
jitscope_install_notices("${SKBUILD_METADATA_DIR}/licenses/third-party")

# A bare server has no fmt. scripts/package has auditwheel add the other libraries.
get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL SHARED_LIBRARY)
  install(FILES $<TARGET_FILE:fmt::fmt> DESTINATION "${JITSCOPE_INSTALLED_PACKAGE_DIR}"
          RENAME $<TARGET_SONAME_FILE_NAME:fmt::fmt>)
endif()
