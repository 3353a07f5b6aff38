# A bare Debian in a folder, for scripts/check-install. Its packages come from where this machine's do.
# Source it from the repository root.

debian_mirror() {
  # shellcheck disable=SC2016  # The field is apt's.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' 'Component: main' | sed -n 1p
}

# Bootstrapped once and then only copied, so that no check sees what another installed.
bootstrap() {
  local base=$1 release=$2 mirror
  [ ! -d "$base" ] || return 0
  install_debian_packages debootstrap
  [ -n "$(debian_mirror)" ] || apt-get update -qq
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || fail "apt has no source for Debian 12 (bookworm) on this machine"
  rm -rf --one-file-system "$base.partial"
  unshare --mount debootstrap --variant=minbase "$release" "$base.partial" "$mirror" >"$base.log" ||
    fail "debootstrap failed; see $base.log"
  mv "$base.partial" "$base"
}

# new_tree PART RELEASE: makes $tree, with an ordinary account, `user`.
new_tree() {
  bootstrap "$work/$2" "$2"
  tree=$work/$1/tree
  cp -a "$work/$2" "$tree"
  apt-config dump Acquire | grep -i '::proxy' >"$tree/etc/apt/apt.conf.d/proxy" || true
  cp --remove-destination /etc/resolv.conf /etc/hosts "$tree/etc"
  # Nothing here must outlive a power cut, and syncing is most of the time that dpkg takes.
  echo force-unsafe-io >"$tree/etc/dpkg/dpkg.cfg.d/unsafe-io"
  inherit_pip_settings
  as_root useradd --create-home user
}

inherit_pip_settings() {
  local name value
  tree_environment=(PATH=/usr/sbin:/usr/bin LANG=C.UTF-8)
  for name in http_proxy https_proxy no_proxy; do
    [ -z "${!name:-}" ] || tree_environment+=("$name=${!name}")
  done
  value=$(pip_setting index-url)
  [ -z "$value" ] || tree_environment+=("PIP_INDEX_URL=$value")
  value=$(pip_setting cert)
  [ -n "$value" ] || return 0
  install -m 644 "$value" "$tree/etc/pip-certificates.pem"
  tree_environment+=(PIP_CERT=/etc/pip-certificates.pem)
}

# The environment's value is listed first, and wins.
pip_setting() {
  .venv/bin/python -m pip config list | sed -nE "s/^(:env:|global)\.$1='(.*)'$/\2/p" | sed -n 1p
}

# The mounts and the processes end with the command, so the tree can always be deleted.
as_root() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child sh -ec '
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount -t sysfs -o ro sysfs "$0/sys"
    mount -t tmpfs tmpfs "$0/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
    chroot "$0" env -i "$@"
    exit $?' "$tree" "${tree_environment[@]}" HOME=/root "$@" </dev/null
}

as_user() {
  as_root setpriv --reuid user --regid user --init-groups env --chdir /home/user HOME=/home/user "$@"
}

# Without what is only recommended, so that a missing dependency shows.
install_in_tree() {
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" \
    >>"$tree/../apt.log" 2>&1 || fail "could not install $*; see $(dirname "$tree")/apt.log"
}

# With this machine's certificates, since a bare tree has none.
lend_micromamba() {
  command -v micromamba >/dev/null || fail "this part needs micromamba on the PATH"
  install "$(command -v micromamba)" "$tree/usr/bin"
  install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$tree/etc/ssl/certs/ca-certificates.crt"
}

# conda_create PREFIX PACKAGE...
conda_create() {
  lend_micromamba
  as_user micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

# A clone of HEAD, so without what has not been committed.
clone_into_tree() {
  git clone --quiet --no-hardlinks . "$tree/home/user/jitscope"
  as_root chown -R user: /home/user
}

# A copy, which saves most of a build. ccache takes an object file only if all that went into it is the same.
lend_compiler_cache() {
  mkdir -p "$tree/home/user/.cache"
  cp -a "$(ccache --get-config cache_dir)" "$tree/home/user/.cache/ccache"
  as_root chown -R user: /home/user
}

# check_main_job AS_WHOM JITSCOPE [OPTION...]: see main_job.py.
check_main_job() {
  install -m 644 scripts/install_checks/main_job.py "$tree/opt"
  "$1" "$(dirname "$2")/python3" /opt/main_job.py --version "$version" "${@:2}"
}

# In a tree that has a clone.
check_readme_commands() {
  local logs start=$SECONDS
  logs=$(dirname "$tree")
  as_user jitscope/scripts/run >"$logs/run.log" 2>&1 || fail "scripts/run failed; see $logs/run.log"
  grep -E '^shade ' "$logs/run.log" || fail "scripts/run printed no report; see $logs/run.log"
  echo "scripts/run took $((SECONDS - start)) s, with all its installs"
  [ -z "$(find "$tree/usr" -name nvcc -o -name 'libnvrtc*')" ] || fail "the tree has a CUDA Toolkit"
  check_main_job as_user /home/user/jitscope/.venv/bin/jitscope --kind checkout
  as_user jitscope/scripts/test >"$logs/test.log" 2>&1 || fail "scripts/test failed; see $logs/test.log"
  grep 'tests passed' "$logs/test.log"
}
