# The README's two commands, run by a user who has nothing but sudo and a clone.

install_in_tree sudo
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$tree/etc/sudoers.d/user"
clone_into_tree
check_readme_commands
