# pip install git+file://…, by a user who installs only what the build's messages ask for.

install_from_git() {
  # The variables change nothing but the time: they let the build use the lent cache.
  as_user env "$@" SKBUILD_BUILD_DIR=build/wheel CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 \
    CMAKE_BUILD_PARALLEL_LEVEL="$(nproc)" venv/bin/pip install git+file:///home/user/jitscope >"$work/git/pip.log" 2>&1
}

# Sets `asked` to the packages that a refused build names, among which must be $1.
expect_refusal() {
  if install_from_git; then fail "the build did not miss $1"; fi
  read -ra asked <<<"$(sed -n 's/^ *sudo apt install //p' "$work/git/pip.log")"
  [[ " ${asked[*]} " == *" $1 "* ]] || fail "the build did not ask for $1; see $work/git/pip.log"
  echo "The build asks for ${asked[*]}"
}

install_in_tree python3-venv git
clone_into_tree
as_user python3 -m venv venv
expect_refusal g++
without_compiler=("${asked[@]}")
install_in_tree g++
expect_refusal llvm-19-dev
[ "g++ ${asked[*]}" = "${without_compiler[*]}" ] || fail "the two messages disagree"

# Another release of CMake would order the compiler's options otherwise, and miss the cache.
install_in_tree "${asked[@]}" ccache cmake ninja-build
lend_compiler_cache
install_from_git CMAKE_CXX_COMPILER_LAUNCHER=ccache CC=cc CXX=c++ || fail "pip failed; see $work/git/pip.log"
rm -r "$tree/home/user/jitscope"
check_main_job as_user /home/user/venv/bin/jitscope --kind source
