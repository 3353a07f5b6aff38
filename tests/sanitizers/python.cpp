// CPython's own command, for scripts/sanitize to link with a sanitizer's runtime.

#include <Python.h>

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
