# What `cmake --install` and the Debian package hold beside the package.
#
# lib/jitscope is a virtual environment with a NumPy of its own, because the system's may be NumPy 1. Its
# bin/python is the sys.executable of recorded programs. The package lies apart from that NumPy, so that other
# environments can put it on their path.

include("${CMAKE_CURRENT_LIST_DIR}/notices.cmake")

set(python_name "python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
set(site_packages "lib/jitscope/lib/${python_name}/site-packages")
set(documents share/doc/jitscope)
set(generated "${PROJECT_BINARY_DIR}/application")

function(jitscope_install_link target link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY "${generated}/${folder}")
  file(CREATE_LINK "${target}" "${generated}/${link}" SYMBOLIC)
  install(FILES "${generated}/${link}" DESTINATION "${folder}")
endfunction()

file(REAL_PATH "${Python_EXECUTABLE}" base_python)
cmake_path(GET base_python PARENT_PATH python_home)
file(CONFIGURE OUTPUT "${generated}/pyvenv.cfg" CONTENT "home = ${python_home}\ninclude-system-site-packages = true\n")
file(CONFIGURE OUTPUT "${generated}/jitscope.pth" CONTENT "../../../python\n")
install(FILES "${generated}/pyvenv.cfg" DESTINATION lib/jitscope)
install(FILES "${generated}/jitscope.pth" DESTINATION "${site_packages}")
install(PROGRAMS app/python/launcher DESTINATION lib/jitscope/bin RENAME jitscope)
jitscope_install_link("${base_python}" lib/jitscope/bin/python)
jitscope_install_link(../lib/jitscope/bin/jitscope bin/jitscope)

# With its BLAS, and with its metadata, which holds its licences.
cmake_path(SET numpy_home NORMALIZE "${Python_NumPy_INCLUDE_DIRS}/../../..")
file(GLOB numpy_folders CONFIGURE_DEPENDS "${numpy_home}numpy" "${numpy_home}numpy.libs" "${numpy_home}numpy-*.dist-info")
install(DIRECTORY ${numpy_folders} DESTINATION "${site_packages}" PATTERN __pycache__ EXCLUDE)

install(FILES README.md cmake/debian/copyright DESTINATION "${documents}")
install(DIRECTORY docs LICENSES DESTINATION "${documents}")
jitscope_install_notices("${documents}/LICENSES/third-party")
jitscope_install_link("../../../${JITSCOPE_INSTALLED_PACKAGE_DIR}/examples" "${documents}/examples")

if(JITSCOPE_DESKTOP)
  install(FILES resources/desktop/jitscope.desktop DESTINATION share/applications)
  install(FILES resources/desktop/jitscope.xml DESTINATION share/mime/packages)
  install(FILES resources/desktop/jitscope.svg DESTINATION share/icons/hicolor/scalable/apps)
  include("${CMAKE_CURRENT_LIST_DIR}/debian/package.cmake")
endif()
