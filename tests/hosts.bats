#!/usr/bin/env bats
# The test hosts themselves.
load common
load hosts

teardown() {
    hosts_stop
}

@test "mpirun launches on the test hosts, which reach nothing else and leave the machine as it was" {
    local before switch
    hash ip || skip "test hosts need iproute2"
    before=$(cat /etc/hosts && uname -n && ip -brief address && ip route)
    hosts_start ash birch
    run -0 mpi_on birch -host ash,birch uname -n
    [[ $(sort <<<"$output" | xargs) == "ash birch" ]]
    [[ $(on ash ip route | xargs) == "10.77.0.0/24 dev eth0 proto kernel scope link src 10.77.0.1" ]]
    [[ -z $(at_switch ip route) ]]
    [[ $before == "$(cat /etc/hosts && uname -n && ip -brief address && ip route)" ]]

    on ash touch /dev/shm/mark
    on birch test ! -e /dev/shm/mark
    on birch setsid -f sleep 600 >/dev/null 2>&1 3>&-
    [[ -z $(hosts_processes ash) && $(hosts_processes birch | wc -l) == 1 ]]
    switch=$(pgrep -P "$(<"$HOSTS/switch")")
    hosts_stop
    eventually ended "$switch"
}
