# What scripts/sanitize and scripts/fuzz share. Source it from the repository root, after scripts/install.sh.

# configure_with_sanitizer address|thread: configures build/address or build/thread, without the window.
configure_with_sanitizer() {
  install_build_packages
  # Clang, because it has libFuzzer, and GCC's UBSan ignores log_path beside ASan.
  install_debian_packages clang-19 libclang-rt-19-dev
  make_venv
  install_requirements scripts/requirements-test.txt
  share_compiler_cache

  local fuzzers=OFF
  sanitizer_flags=(-fsanitize=thread)
  if [ "$1" = address ]; then
    fuzzers=ON
    # Each module hides its types, so the check of virtual tables would take one type for two.
    sanitizer_flags=(-fsanitize=address,undefined -fno-sanitize=vptr -D_GLIBCXX_ASSERTIONS)
  fi
  sanitizer_link_flags=(-fuse-ld=mold -shared-libsan
    "-Wl,-rpath,$(dirname "$(clang++-19 -print-file-name=libclang_rt.asan-"$(uname -m)".so)")")
  # Clang finds a deprecated call inside libstdc++ 12's own stable_sort.
  cmake --preset default -B "build/$1" --log-level=WARNING -DJITSCOPE_DESKTOP=OFF -DJITSCOPE_FUZZERS="$fuzzers" \
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_CXX_FLAGS_RELWITHDEBINFO="-O${OPTIMISE:-1} -g1 -DNDEBUG -Wno-deprecated-declarations -fno-omit-frame-pointer ${sanitizer_flags[*]}" \
    -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS="${sanitizer_link_flags[*]}"
  export {ASAN,UBSAN,TSAN}_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-19
}
