# shellcheck shell=bash
# Installs what is missing. Sourced by tools/dev, which sets $cache.

# install_packages DEBIAN_PACKAGE...
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. This needs what Debian calls: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  local catch2=catch2
  if apt-cache show libcatch2-dev >/dev/null 2>&1; then
    catch2=libcatch2-dev
  fi
  install_packages g++ cmake ninja-build pkg-config ccache librocksdb-dev libprotobuf-dev \
    protobuf-compiler libspdlog-dev libfmt-dev libxxhash-dev libsnappy-dev libmurmurhash-dev \
    libisal-dev libcli11-dev nlohmann-json3-dev "$catch2"
}

install_lint_packages() {
  install_packages clang-format-19 clang-tidy-19 shellcheck git
}

# Puts the jars of a Flink release in $cache/flink-VERSION.
install_flink() {
  local target=${cache:?}/flink-$1 unfinished
  command -v javac >/dev/null || install_packages default-jdk-headless
  [[ -d $target ]] && return
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  echo "Downloading Flink $1 with pip (apache-flink-libraries) into $target" >&2
  mkdir -p "$cache"
  unfinished=$(mktemp -d "$cache/download.XXXXXX")
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-deps --no-compile --no-cache-dir \
    --target "$unfinished" "apache-flink-libraries==$1" >&2
  mv "$unfinished/pyflink/lib" "$target"
  rm -rf "$unfinished"
}
