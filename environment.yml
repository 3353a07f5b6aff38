# All that builds and tests jitscope, from conda-forge. The scripts create this environment in .conda where they
# cannot use apt, and always to build wheels.
name: jitscope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=16
  # The oldest glibc that the wheels run on.
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - ccache
  - python=3.12
  - pip
  - fmt=12
  - libsqlite
  - libsodium
  - cli11=2
  - nlohmann_json=3
  - llvmdev=19
  - zlib
  - zstd
  # The window. scripts/requirements-wheel.txt names the same release of Qt.
  - qt6-main=6.9.3
  - qt6-wayland=6.9.3
  - libgl-devel
  # Tests
  - gtest
  - gmock
