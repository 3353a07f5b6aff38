function(add_python_module part)
  Python_add_library(_${part} MODULE WITH_SOABI ${part}_module.cpp)
  target_link_libraries(_${part} PRIVATE ${ARGN})
  # The engine finds its code generator beside itself.
  set_target_properties(_${part} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${JITSCOPE_PACKAGE_DIR}" BUILD_RPATH "$ORIGIN")
endfunction()

if(JITSCOPE_STORAGE)
  add_python_module(engine jitscope_engine_python jitscope_storage)
  add_python_module(cli jitscope_cli pybind11::headers)
else()
  add_python_module(engine jitscope_engine_python)
  target_compile_definitions(_engine PRIVATE JITSCOPE_WITHOUT_STORAGE JITSCOPE_VERSION="${PROJECT_VERSION}")
endif()

file(GLOB package_files CONFIGURE_DEPENDS jitscope/*.py jitscope/*.pyi jitscope/py.typed)
jitscope_stage(jitscope_package . ${package_files})
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/examples/*.py")
jitscope_stage(jitscope_examples examples ${examples})
