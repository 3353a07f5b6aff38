# The wheels on the oldest Debian. Its own Python is too old, so the user brings one, as on a cluster.

conda_create /home/user/python python=3.11 pip
as_user python/bin/python -m venv venv
check_wheels venv
check_screen venv x11
keep_pictures

echo "With the oldest NumPy, and the other extra:"
pip_install venv 'numpy==2.0.*' 'jitscope[dask]'
as_user venv/bin/python -c 'import jitscope.dask'
check_main_job as_user /home/user/venv/bin/jitscope --kind gui-wheel

as_user venv/bin/pip uninstall --quiet --yes jitscope jitscope-gui
left=$(find "$tree/home/user/venv" -iname '*jitscope*')
[ -z "$left" ] || fail "pip uninstall left $left"
