# The README's two commands, run by a user who has nothing but sudo and a clone.

install_in_tree sudo
echo 'user ALL=(ALL) NOPASSWD: ALL' >"$tree/etc/sudoers.d/user"
clone_into_tree
lend_compiler_cache

as_user jitscope/scripts/run >"$work/bare/run.log" 2>&1 || fail "scripts/run failed; see $work/bare/run.log"
grep -E '^shade ' "$work/bare/run.log" || fail "scripts/run printed no report; see $work/bare/run.log"
[ -z "$(find "$tree/usr" -name nvcc -o -name 'libnvrtc*')" ] || fail "the tree has a CUDA Toolkit"
check_main_job as_user /home/user/jitscope/.venv/bin/jitscope --kind checkout
as_user jitscope/scripts/test >"$work/bare/test.log" 2>&1 || fail "scripts/test failed; see $work/bare/test.log"
grep 'tests passed' "$work/bare/test.log"
