#!/usr/bin/env bats
# The builder under mpirun, mostly on the routine in builder/toy.c. Sleeps can only run long, so no check bounds a time
# closely from above.
load common

TOY=("$BUILDER" -l "$BUILD/tests/builder/.libs/libtoy.so")
EXACT=("${TOY[@]}" --exact-sizes -R3)

# column NUMBER FILE
column() {
    awk -v n="$1" '/^[0-9]/ { printf "%s%s", sep, $n; sep = " " }' "$2"
}

# fact NAME FILE
fact() {
    sed -n "s/^# *$1[:= ]* //p" "$2"
}

# every FILE CONDITION: an awk condition on d and time holds in each row.
every() {
    awk "/^[0-9]/ { d = \$1; time = \$2; rows++; if (!($2)) { print; bad = 1 } } END { exit bad || !rows }" "$1"
}

@test "--help, -h, --version and bad usage need no mpirun" {
    run -0 "$BUILDER" -h
    says --exact-sizes
    run -0 "$BUILDER" --version
    says Evener
    run "$BUILDER"
    refused "name the routine with -l"
    local flags
    for flags in "-L200|above -U" "-r5 -R4|above -R" "-i95|a level from" "-m machinefile|not a machinefile" \
        "-s1e9|-s is" "-ok|name=value" "-U0|-U is" "-Tnan|-T is" "stray|Too many arguments"; do
        # shellcheck disable=SC2086 # several words
        run "${TOY[@]}" ${flags%|*}
        refused "${flags#*|}"
    done
}

@test "equal ranks pool their samples, and the model says what it was measured on" {
    run -0 mpi -np 1 "${TOY[@]}" -o us=20,steps=50,limit=500,g=1,rate=10 -f out/new --exact-sizes -U9 -r2 -R2 --json : \
        -np 1 "${TOY[@]}" -o g=5,limit=500,rate=10,steps=50,us=20 -U9
    says '"sizes": [1, 5, 9]'
    cd out/new/models-001
    [[ $(echo *) == "0-toy.model ranks.json" ]]
    [[ $(column 4 0-toy.model) == "4 4 4" ]]
    every 0-toy.model "time >= d * 20e-6 && time < d * 20e-6 * 50"
    [[ $(fact rate.toy 0-toy.model) == 13 && $(fact limit 0-toy.model) == 500 ]]
    [[ $(fact suboptions 0-toy.model) == limit=500,rate=10,steps=50,threads=1,us=20 ]]
    [[ $(fact neighbours 0-toy.model) == "1 x Toy (threads=1)" && -z $(fact device-id 0-toy.model) ]]
    grep -q '"g": "5"' ranks.json
}

@test "ranks on one device are counted, and a crowded binding is recorded" {
    run -0 mpi -np 2 "${EXACT[@]}" -s1 -o g=0,rate=10,threads=$(($(nproc --all) + 1))
    says "is crowded"
    [[ $(fact rate.toy models-001/0-toy.model) == 5 && $(fact sharers models-001/0-toy.model) == 2 ]]
    [[ -n $(fact crowded models-001/0-toy.model) ]]
}

@test "the method and precision are rank 0's, the range each rank's own" {
    run -0 mpi -np 1 "${EXACT[@]}" -m1 -c2 -g0 -U20 -d 1 : -np 1 "${TOY[@]}" -L10 -U40 -s2
    says "rank 0 is process"
    says "rank 1 was given other flags"
    [[ $(column 1 models-001/0-toy.model) == "1 5 13" && $(column 1 models-001/1-toy.model) == "10 14 22 38" ]]
}

@test "repetition follows -r, -R, -e and -T, and a spike does not spoil a point" {
    run -0 mpi -np 1 "${TOY[@]}" --exact-sizes -s1 -o us=300,spike=500000 -e0 -R11 -T100 -i0.98
    [[ $(column 4 models-001/0-toy.model) == 11 ]]
    every models-001/0-toy.model "time < 0.04"
    run -0 mpi -np 1 "${TOY[@]}" --exact-sizes -s1 -e0 -r4 -T0
    [[ $(column 4 models-002/0-toy.model) == 4 ]]
    run -0 mpi -np 1 "${TOY[@]}" --exact-sizes -s1 -e1000 -r7
    [[ $(column 4 models-003/0-toy.model) == 7 ]]
}

@test "unequal classes get their own sizes within the time limit, and the fast one keeps busy" {
    run -0 mpi -np 1 "${TOY[@]}" -o us=1,log=fast -U10000 -s10 -R3 --time-limit 5 : \
        -np 1 "${TOY[@]}" -o us=10000,log=slow -U10000
    says "class 1: left out 9 sizes from 1112 to 10000: no time"
    # Noise may look like a bend, and add sizes between these.
    [[ " $(column 1 models-001/0-toy.model) " == " 1 2"*" 4 "*" 8889"*" 10000 " ]]
    every models-001/1-toy.model "d < 100"
    local top
    top=$(sort -k2,2n -k1,1n slow | awk '$2 != d { d = $2; start = $1 } END { print start }')
    awk -v top="$top" '$1 > top { busy = 1 } END { exit !busy }' fast
}

@test "sizes that memory, the device or the routine cannot hold are left out, with the reason" {
    run -0 mpi -np 1 "${TOY[@]}" -R3 -U1000000 -o us=0,bytes=1e8 : -np 1 "${TOY[@]}" -o limit=20 : -np 1 "${TOY[@]}" -o room=20
    says "class 0: left out 2 sizes from 500000 to 999999: too big for this class's part of the node's free memory"
    says "class 1: left out 2 sizes from 50 to 99: above the device's limit"
    says "class 2: left out 2 sizes from 50 to 99: the routine has no room"
    every models-001/0-toy.model "d * 1e8 < 1024 * $(awk '/MemTotal/ { print $2 }' /proc/meminfo)"
    [[ $(fact limit models-001/2-toy.model) == 20 && $(fact left-out models-001/1-toy.model) == *limit ]]
}

@test "-Z and -z give up slow sizes, and -Z ends a job that hangs" {
    run -0 mpi -np 1 "${EXACT[@]}" -o us=100,cliff=300 -U801 -Z0.25
    says "2 sizes from 401 to 801: slower than -z or -Z allows"
    run -0 mpi -np 1 "${EXACT[@]}" -o us=100,cliff=300 -L200 -U400 -s2 -z1300
    [[ $(column 1 models-002/0-toy.model) == 200 ]]
    run mpi -np 1 "${EXACT[@]}" -z1e9
    refused "slower than -z or -Z allows; that is the smallest size"
    touch hang
    run mpi -np 1 "${EXACT[@]}" -o hang=1 -Z0.05
    refused "rank 0 on " "d = 1 is still running"
}

@test "a cliff is refined" {
    run -0 mpi -np 1 "${TOY[@]}" -o us=200,cliff=41 -U64 -s2 -r5 -R5 --refine 40
    [[ $(column 1 models-001/0-toy.model) == *" 41 42 "* ]]
}

@test "bad input on one rank ends all ranks with its cause, and leaves nothing" {
    local each
    for each in "-l missing.so|missing.so: No such file" "-o colour=red|unknown suboption" "-o g=100|no such toy" \
        "-o k=5|k is 5, but not set on rank 0" "-o limit=60|d = 99 is above the device's limit of 60" \
        "-o room=0|the toy is full"; do
        # shellcheck disable=SC2086 # several words
        run mpi -np 1 "${EXACT[@]}" -o hang=1 : -np 1 "${TOY[@]}" ${each%|*}
        refused "rank 1 on " "${each#*|}"
        [[ $each == *room* || -z $(ls -A) ]]
    done
    run mpi -np 2 "${EXACT[@]}" -o bytes=1e13
    refused "d = 99 takes 900.4 TiB; the node's ranks need 1.8 PiB"
    run mpi -np 1 "${TOY[@]}" : -np 2 "${TOY[@]}" -o fail=4
    refused "builder: rank " "executing d = 4: the toy broke"
    run mpi -np 2 "${EXACT[@]}" -f /dev/null/models
    refused "/dev/null/models: Not a directory"
}

@test "mxm on a simulated GPU and a core gives models that the partitioner takes" {
    run -0 mpi -np 1 "$BUILDER" -l "$LIBMXM" -o k=16,backend=simulated,g=0 -U16 -R3 : \
        -np 1 "$BUILDER" -l mxm -o k=16,backend=cpu -U16
    [[ $(fact backend models-001/0-*.model) == simulated && $(fact k models-001/1-*.model) == 16 ]]
    [[ -n $(fact rate.upload models-001/0-*.model) && -n $(fact gemm-from models-001/1-*.model) ]]
    run -0 "$PARTITIONER" -l mxm -D16 -o N=4
    run mpi -np 1 "${TOY[@]}" : -np 1 "$BUILDER" -l mxm -o backend=cpu
    refused "rank 1 on " "routine is mxm, but toy on rank 0"
}

@test "a killed builder leaves earlier models whole, and resumes only on the same devices" {
    local job=(-np 1 "${EXACT[@]}" --resume : -np 1 "${TOY[@]}" -o "hang=99,log=log")
    run -0 mpi "${job[@]}"
    says "starting a new one"
    cp -r models-001 before
    touch hang
    timeout 240 mpirun "${job[@]}" </dev/null >/dev/null 2>&1 3>&- &
    timeout 60 sh -c 'until grep -qs "^.1,50," models-002.partial/journal; do sleep 0.05; done'
    run mpi "${job[@]}"
    kill $!
    wait $! || true
    refused "another builder is still working"
    diff -r before models-001

    rm hang log
    printf '\n[1,99,0.' >>models-002.partial/journal
    run mpi "${job[@]}" -o us=5
    refused "cannot resume" "'suboptions' of class 1 was hang=99,log=log,threads=1, and is now"
    run -0 mpi "${job[@]}"
    [[ $(column 1 models-002/1-toy.model) == "1 50 99" && $(cut -d' ' -f2 log | sort -u) == 99 ]]
    [[ $(echo models-002*/*) == "models-002/0-toy.model models-002/1-toy.model models-002/ranks.json" ]]
}

@test "a disk that fills is an error, and the run can be resumed" {
    mkdir -p models-001.partial
    ln -s /dev/full models-001.partial/0-toy.model
    run mpi -np 2 "${EXACT[@]}" --resume
    refused "0-toy.model: No space left on device"
    [[ ! -e models-001 ]]
    rm models-001.partial/0-toy.model
    run -0 mpi -np 2 "${EXACT[@]}" --resume
    says "resuming after 3 points"
}
