# What a wheel holds beside the package.

include("${CMAKE_CURRENT_LIST_DIR}/notices.cmake")
jitscope_install_notices("${SKBUILD_METADATA_DIR}/licenses/third-party")

# A bare server has no fmt. SQLite is not brought along: Python needs it too, and two copies in one process
# would release each other's locks on a session.
get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL SHARED_LIBRARY)
  install(FILES $<TARGET_FILE:fmt::fmt> DESTINATION "${JITSCOPE_INSTALLED_PACKAGE_DIR}"
          RENAME $<TARGET_SONAME_FILE_NAME:fmt::fmt>)
endif()
