foreach(part IN ITEMS engine cli)
  Python_add_library(_${part} MODULE WITH_SOABI ${part}_module.cpp)
  # The engine finds its code generator beside itself.
  set_target_properties(_${part} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}" BUILD_RPATH "$ORIGIN")
endforeach()
target_link_libraries(_engine PRIVATE jitscope_engine_python jitscope_storage)
target_link_libraries(_cli PRIVATE jitscope_cli pybind11::headers)

file(GLOB package_files CONFIGURE_DEPENDS jitscope/*.py jitscope/*.pyi jitscope/py.typed)
jitscope_stage(jitscope_package . ${package_files})
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/examples/*.py")
jitscope_stage(jitscope_examples examples ${examples})
