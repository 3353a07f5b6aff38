# CPack's settings for the Debian package.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The jitscope project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler and tuner for NumPy programs, with its own compiler")
string(JOIN "\n" CPACK_DEBIAN_PACKAGE_DESCRIPTION
       "jitscope runs a NumPy script unchanged, compiles its array functions, times"
       "each against plain NumPy, and lets the faster side serve. This package holds"
       "the window, the command line, examples, and a NumPy 2 of their own.")
# Whatever the umask of the build.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
    WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/postinst" "${CMAKE_CURRENT_LIST_DIR}/prerm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${numpy_home}numpy.libs")
# What no binary names: the interpreter, Qt's plugins for screens and for the icon, and the desktop's tables.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "python3, ${python_name}, qt6-qpa-plugins, libqt6svg6, fonts-dejavu-core, hicolor-icon-theme, shared-mime-info")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "desktop-file-utils, qt6-wayland")

set(CPACK_JITSCOPE_PYTHON "${base_python}")
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/check_python.cmake")
include(CPack)
