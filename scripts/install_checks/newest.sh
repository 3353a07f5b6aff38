# The wheels on the newest Debian, in a venv of its own Python, and then beside other packages with Qt or LLVM.

install_in_tree python3-venv
as_user python3 -m venv venv
check_wheels venv
check_screen venv wayland
check_screen venv x11
keep_pictures

# What PyQt and PySide take from the system.
install_in_tree libgl1 libegl1 libglib2.0-0 libdbus-1-3 libxkbcommon0 libfontconfig1
pip_install venv PyQt6 PySide6-Essentials matplotlib numba
check_neighbours venv PyQt6 PySide6
