# The wheels in a conda environment that has NumPy, Qt and LLVM of its own.

conda_create /home/user/env python=3.13 pip numpy pyside6 matplotlib-base numba
# As a desktop or a module system sets them.
tree_environment+=(LD_LIBRARY_PATH=/home/user/env/lib QT_PLUGIN_PATH=/home/user/env/lib/qt6/plugins)
check_wheels env
check_neighbours env PySide6
tree_environment=("${tree_environment[@]:0:${#tree_environment[@]}-2}")
check_screen env x11
keep_pictures
