#!/bin/sh
# A Docker engine of its own, with the sandbox image, on a Debian machine that reaches no image registry.
#
#   .ci/docker.sh start DIR    then: export DOCKER_HOST=unix://DIR/docker.sock
#   .ci/docker.sh stop DIR
#
# Run it as root. PYTHON names the interpreter that has gtfsbench (default: the checkout's .venv). The wheels are made
# for it, so its minor version must be that of Debian's python3.
set -eu

usage() {
    echo "usage: $0 start|stop DIR" >&2
    exit 2
}
[ $# -eq 2 ] || usage
dir=$(realpath -m "$2")
python=${PYTHON:-$(dirname "$0")/../.venv/bin/python}
base=gtfsbench-ci-base
export DOCKER_HOST="unix://$dir/docker.sock"
PATH=$PATH:/usr/sbin:/sbin

# Runs a command with its output in a log, which is shown only if the command fails.
logged() {
    log=$dir/$1.log
    shift
    "$@" >"$log" 2>&1 || { tail -n 30 "$log" >&2; return 1; }
}

# A pid file can outlive its process, and the pid can then be someone else's.
running() {
    [ -f "$dir/docker.pid" ] && grep -qsF -- "$dir/docker.pid" "/proc/$(cat "$dir/docker.pid")/cmdline"
}

install_tools() {
    command -v dockerd >/dev/null && command -v debootstrap >/dev/null && [ -n "$(mirror)" ] && return
    logged apt apt-get update
    logged apt env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends docker.io debootstrap
}

suite() { (. /etc/os-release && echo "$VERSION_CODENAME"); }

mirror() { apt-get indextargets --format '$(REPO_URI)' "Codename: $(suite)" | head -n 1; }

start_engine() {
    running && return
    rm -f "$dir/docker.pid"
    echo '{}' >"$dir/daemon.json"
    # In a network namespace of its own, the engine can neither change the machine's network nor use it.
    setsid unshare --net dockerd --host "$DOCKER_HOST" --pidfile "$dir/docker.pid" --config-file "$dir/daemon.json" \
        --data-root "$dir/data" --exec-root "$dir/run" \
        --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
        >"$dir/dockerd.log" 2>&1 </dev/null &
    for _ in $(seq 120); do
        docker version >/dev/null 2>&1 && return
        sleep 0.5
    done
    tail -n 30 "$dir/dockerd.log" >&2
    return 1
}

make_base() {
    docker image inspect "$base" >/dev/null 2>&1 && return
    root=$(mktemp -d "$dir/root.XXXXXX")
    chmod 755 "$root"
    logged debootstrap unshare --mount debootstrap --variant=minbase --include=python3 "$(suite)" "$root" "$(mirror)"
    tar -C "$root" --exclude='./var/cache/apt/archives/*.deb' -c . | docker import - "$base" >/dev/null
    rm -rf --one-file-system "$root"
}

make_wheels() {
    "$python" -m gtfsbench sandbox build --requirements >"$dir/requirements.txt"
    "$python" -m pip --version >/dev/null 2>&1 || logged pip "$python" -m ensurepip
    logged pip "$python" -m pip wheel --no-deps --wheel-dir "$dir/wheels" --find-links "$dir/wheels" \
        -r "$dir/requirements.txt"
}

case $1 in
start)
    mkdir -p "$dir/wheels"
    install_tools
    start_engine
    make_base &
    making_base=$!
    make_wheels || { wait $making_base; exit 1; }
    wait $making_base
    "$python" -m gtfsbench sandbox build --base "$base" --wheels "$dir/wheels"
    ;;
stop)
    running || exit 0
    kill "$(cat "$dir/docker.pid")"
    for _ in $(seq 60); do
        running || exit 0
        sleep 0.5
    done
    echo "The engine has not stopped: see $dir/dockerd.log" >&2
    exit 1
    ;;
*) usage ;;
esac
