# CPack reads this before it packages.

if(NOT CPACK_JITSCOPE_PYTHON MATCHES "^/usr/bin/python3")
  message(FATAL_ERROR "A Debian package must be built for Debian's Python, not for ${CPACK_JITSCOPE_PYTHON}. "
                      "Delete .venv, and run scripts/package again without PYTHON set.")
endif()
