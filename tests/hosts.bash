# Test hosts on this machine: each has its own name, network, /dev/shm and $TMPDIR, and all share the other files. They
# are joined by a bridge that has no way out. Nothing about them has a name outside, so suites can run side by side, and
# they end, with all that runs on them, when the shell that started them does. Source it after common.bash.
#
#   setup_file()    { { hosts_start ash birch cedar && hosts_limit cedar 40mbit; } || is_lacking; }
#   teardown_file() { hosts_stop; }
#   @test "..."     { run -0 mpi_on ash -host ash,birch,cedar hostname; }

HOSTS_SHELL=$(realpath "$(dirname "${BASH_SOURCE[0]}")/host-shell")

# on HOST COMMAND...: runs it there, in the same folder and environment. Process ids are those of the hosts.
on() {
    "$HOSTS_SHELL" --here "$@"
}

# mpi_on HOST ARGUMENT...: mpirun, started on that host, that cannot hang the suite.
mpi_on() {
    on "$1" timeout -k 5 240 mpirun "${@:2}" </dev/null
}

# The switch holds the bridge, and a port for each host that has the host's name.
at_switch() {
    nsenter --target "$(<"$HOSTS/switch")" --net --mount --pid="/proc/$(<"$HOSTS/switch")/ns/pid_for_children" "$@"
}

start_switch() {
    # shellcheck disable=SC2016 # for the inner shell, which also reaps the hosts' orphans
    setpriv --pdeathsig KILL unshare --net --pid --mount-proc --kill-child bash -ec '
        mount --bind "$HOSTS/hosts" /etc/hosts
        mount --bind "$HOSTS/nsswitch.conf" /etc/nsswitch.conf
        ip link add name bridge0 up type bridge
        touch "$HOSTS/ready"
        sleep infinity & wait' </dev/null >"$HOSTS/log" 2>&1 3>&- 4>&- &
    echo $! >"$HOSTS/switch"
    disown
    eventually test -e "$HOSTS/ready" -o -s "$HOSTS/log" && [[ -e $HOSTS/ready ]]
}

# start_host NAME ADDRESS
start_host() {
    # shellcheck disable=SC2016 # for the inner shell
    at_switch unshare --net --uts --ipc --mount bash -ec '
        echo "$1" >/proc/sys/kernel/hostname
        mount -t tmpfs shm /dev/shm
        mount -t tmpfs tmp "$HOSTS/tmp"
        [[ ! -d /proc/sys/net/ipv6 ]] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
        ip link add name eth0 type veth peer name "$1" netns 1
        ip address add "$2/24" dev eth0
        ip link set dev eth0 up
        ip link set dev lo up
        sleep infinity &
        echo $! >"$HOSTS/$1.pid"' - "$@" </dev/null >>"$HOSTS/log" 2>&1 3>&- 4>&- &&
        at_switch ip link set dev "$1" master bridge0 up
}

# hosts_start NAME...: names have at most 15 characters. From then on Open MPI and Hydra launch through host-shell.
hosts_start() {
    ((EUID == 0)) || lacking "test hosts need root" || return
    hash ip tc || lacking "test hosts need iproute2" || return
    unshare --net true || lacking "test hosts need network namespaces, which are not allowed here" || return
    HOSTS=$(mktemp -d) && export HOSTS && chmod 755 "$HOSTS" && mkdir "$HOSTS/tmp" || return

    local names=("$@") i
    sed 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf >"$HOSTS/nsswitch.conf"
    echo 127.0.0.1 localhost >"$HOSTS/hosts"
    start_switch || { cat "$HOSTS/log"; return 1; }
    for i in "${!names[@]}"; do
        echo "10.77.0.$((i + 1)) ${names[i]}" >>"$HOSTS/hosts"
        start_host "${names[i]}" "10.77.0.$((i + 1))" || { cat "$HOSTS/log"; return 1; }
    done
    export OMPI_MCA_plm_rsh_agent=$HOSTS_SHELL PRTE_MCA_plm_ssh_agent=$HOSTS_SHELL
    export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$HOSTS_SHELL
    # MPICH's default, UCX, would look for shared memory between the hosts, since they have one kernel.
    export MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=eth0
}

hosts_stop() {
    [[ -e ${HOSTS:-}/switch ]] || return 0
    kill -KILL "$(<"$HOSTS/switch")"
    rm -rf "$HOSTS"
}

# hosts_limit HOST RATE: slows its link in both directions, to a rate as tc spells it, such as 40mbit.
hosts_limit() {
    local bucket=(root tbf rate "$2" burst 16kb latency 100ms)
    on "$1" tc qdisc replace dev eth0 "${bucket[@]}" && at_switch tc qdisc replace dev "$1" "${bucket[@]}"
}

# hosts_cut HOST: its packets vanish, and nobody is told. hosts_mend undoes that.
hosts_cut() {
    at_switch ip link set dev "$1" nomaster
}

hosts_mend() {
    at_switch ip link set dev "$1" master bridge0
}

# hosts_hide HOST FOLDER: there, it becomes an empty folder of that host's own.
hosts_hide() {
    on "$1" mount -t tmpfs hidden "$2"
}

# hosts_sent HOST: the bytes that its interface has sent, headers included.
hosts_sent() {
    on "$1" ip -json -statistics link show dev eth0 | jq '.[0].stats64.tx.bytes'
}

# hosts_processes HOST: a line "PID NAME" for each living process on it.
hosts_processes() {
    local keeper
    keeper=$(<"$HOSTS/$1.pid")
    at_switch pgrep --list-name --runstates D,R,S,T --ns "$keeper" --nslist net | sed "/^$keeper /d"
}
