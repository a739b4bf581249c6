#!/usr/bin/env bats
# evener on several hosts, under the launcher of this build's MPI: Open MPI 4 or 5, or MPICH.
load common
load hosts

QUICK=(--time-limit 1 -k 32 --gpus none)

setup_file() {
    hosts_start login ash birch cedar dogwood n_3 7up || is_lacking
}

teardown_file() {
    hosts_stop
}

evener_on() {
    on "$1" timeout -k 5 90 "$EVENER" "${@:2}" </dev/null
}

@test "each rank gets its own host, cores, variables and arguments" {
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'IFS=+; echo "${OMPI_COMM_WORLD_RANK:-$PMI_RANK} $(hostname) $(nproc) $WORD $*"' >probe
    chmod +x probe
    printf '%s\n' "-np 1 -x WORD=gpu $PWD/probe -g0 'a b;\$c' # first" '' "-np 2 -x WORD=cpu $PWD/probe -k8" >app
    printf '%s\n' 'rank 0=birch slot=0' 'rank 1=ash slot=0:0' 'rank 2=birch slot=0' >rankfile
    threads=$(lscpu --parse=core | grep -c '^0$')
    [ "$(evener_on ash launch -rf rankfile -app app | sort)" = \
        "$(printf '%s\n' "0 birch $threads gpu -g0+a b;\$c" "1 ash $threads cpu -k8" "2 birch $threads cpu -k8")" ]
}

@test "the three steps run on a machinefile's hosts, started from another" {
    printf 'ash:1\r\nbirch slots=1 # the second\r\n' >hosts
    evener_on login init -m hosts -k 32 -U 16 --gpus none
    sed -i 's/$/ --time-limit 1/' appfile_fpm
    evener_on login launch -rf rankfile -app appfile_fpm
    "$PARTITIONER" -o N=8 -a even -m machinefile
    evener_on login launch -rf rankfile -app appfile_mxm -- >output
    grep 'Result = PASS' output
    [ "$(jq -r '[.ranks[] | "\(.host):\(.options.threads)"] | join(" ")' models-001/ranks.json)" = "ash:1 birch:1" ]
}

@test "a host's CUDA_VISIBLE_DEVICES stays on that host" {
    printf '%s\n' ash birch >hosts
    export CUDA_VISIBLE_DEVICES=3,GPU-simulated-1
    evener_on ash devices -m hosts --backend simulated --cores none --json >json
    [ "$(jq -r '[.hosts[] | .host, (.ranks[] | "\(.gpu)=\(.id[-1:])")] | join(" ")' json)" = \
        "ash 0=3 1=1 birch 0=0 1=1 2=2 3=3" ]
    [ "$(ls)" = "$(printf '%s\n' hosts json)" ]
}

@test "like hosts share one measurement, which serves other hosts later" {
    printf '%s:1\n' ash birch >today
    printf '%s:1\n' cedar dogwood >tomorrow
    run -0 evener_on ash run -m today -n 200 -a even "${QUICK[@]}"
    says "Result = PASS"
    echo '{"due": 9999999999}' >"$(echo cache/evener/*/models-001)/review.json"
    evener_on login run -m tomorrow -n 300 -a even "${QUICK[@]}" --json --keep kept >json
    jq -e '.check == "pass" and [.parts[].host] == ["cedar", "dogwood"] and .bytes_sent > 0' json
    [ "$(jq -r '.ranks[].host' cache/evener/*/*/ranks.json)" = ash ]
    jq -e '.ranks | all(.bandwidth > 0)' kept/models-001/ranks.json
    [ -z "$(find . -name 'evener-*')" ]
}

@test "a folder that a host does not share is refused, once" {
    mkdir private
    hosts_hide birch "$PWD/private"
    cd private
    printf '%s\n' ash birch >hosts
    run evener_on ash run -m hosts -n 100 "${QUICK[@]}"
    refused "birch: it left no answer in $PWD; a job on several hosts needs a folder that they all share"
    [ "${#lines[@]}" = 1 ]
    [ "$(ls)" = hosts ]
}

@test "a host's name may hold an underscore, or start with a digit" {
    printf '%s\n' n_3 7up >hosts
    evener_on login devices -m hosts --gpus none --json | jq -e '[.hosts[].host] == ["n_3", "7up"]'
}

@test "a PBS job uses the hosts and cores of its node file" {
    printf '%s\n' ash birch >nodes
    export PBS_NODEFILE=$PWD/nodes
    evener_on ash devices --gpus none --json >json
    jq -e '[.hosts[] | .host, .ranks[].threads] == ["ash", 1, "birch", 1]' json
}
