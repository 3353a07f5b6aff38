# A wheel built here, on a server that has only Python: no Qt, LLVM, fmt or compiler.

wheel=$(scripts/package wheel 2>"$work/wheel/build.log") || fail "the build failed; see $work/wheel/build.log"
du -h "$wheel"
install -m 644 "$wheel" "$tree/opt"
install_in_tree python3-venv
as_user python3 -m venv venv
as_user venv/bin/pip install --quiet "/opt/$(basename "$wheel")"
check_main_job as_user /home/user/venv/bin/jitscope --kind wheel

echo "With the oldest NumPy, and the extra:"
as_user venv/bin/pip install --quiet 'numpy==2.0.*' "/opt/$(basename "$wheel")[dask]"
as_user venv/bin/python -c 'import jitscope.dask'
check_main_job as_user /home/user/venv/bin/jitscope --kind wheel

as_user venv/bin/pip uninstall --quiet --yes jitscope
left=$(find "$tree/home/user/venv" -iname '*jitscope*')
[ -z "$left" ] || fail "pip uninstall left $left"
