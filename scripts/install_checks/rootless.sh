# The README's two commands, run by a user who has only micromamba and a clone, on a Debian without a compiler.

lend_micromamba
clone_into_tree
check_readme_commands
