#!/usr/bin/env bats
# evener multiply: users' files, on one host and on many.
load common
load hosts

HERE=("$EVENER" multiply --gpus none)

teardown() {
    hosts_stop
}

# against_numpy CASE COMMAND...: NUMPY_PYTHON names a Python that has NumPy and SciPy.
against_numpy() {
    local python
    for python in ${NUMPY_PYTHON:-python3 /usr/bin/python3}; do
        if "$python" -c 'import numpy, scipy' 2>/dev/null; then
            "$python" "$SOURCE/tests/files.py" "$@"
            return
        fi
    done
    skip "no Python has NumPy and SciPy"
}

# npy FILE SHAPE BYTES [ORDER [DTYPE]]: a header, and that many zero bytes.
npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '${5:-<f8}', 'fortran_order': ${4:-False}, 'shape': ($2)}" >"$1"
    truncate -s "+$3" "$1"
}

# mtx FILE KIND LINE...
mtx() {
    printf '%s\n' "%%MatrixMarket matrix $2" "${@:3}" >"$1"
}

values() {
    awk 'NR > 2 { for (i = 1; i <= NF; i++) print $i + 0 }' "$1" | xargs
}

# The process has begun to write a file of this folder.
is_writing() {
    [[ $(find -L "/proc/$1/fd" -type f -size +1M -newer started 2>/dev/null) ]]
}

# has_open PROCESS FILE
has_open() {
    [[ $(find -L "/proc/$1/fd" -samefile "$2" 2>/dev/null) ]]
}

@test "every .npy version, order, byte order and type, mixed types, vectors and empty matrices agree with NumPy" {
    against_numpy npy "${HERE[@]}"
}

@test "Matrix Market's formats, fields and symmetries agree with SciPy, and what is written reads back exactly" {
    against_numpy market "${HERE[@]}"
}

@test "matrices stream within the memory allowed, on the CPU and on a GPU" {
    against_numpy streams "${HERE[@]}"
    against_numpy streams "$EVENER" multiply --backend "$GPU_BACKEND" --gpus 0 --cores none --mem 64M
}

@test "a GPU that fails is reported once, and the product is right" {
    local gpu=("$EVENER" multiply --backend simulated --gpus 0 --options "offload=always,measure=no")
    for operation in 1 4 7 12; do
        EVENER_SIMULATED_FAULT=$operation run -0 against_numpy panels "${gpu[@]}"
        [ "$(grep -c 'warning: .*GPU 0' <<<"$output")" = 1 ]
    done
    EVENER_SIMULATED_FAULT=7 run -0 against_numpy panels timeout -k 5 240 mpirun -np 2 "${gpu[@]}" --cores none \
        --throttle 0.1
    [ "$(grep -c 'warning: .*GPU 0' <<<"$output")" = 2 ]
}

@test "NaN, Inf and overflow propagate and pass the check" {
    against_numpy not_finite "$EVENER" multiply --backend "$GPU_BACKEND" --gpus 0 --cores none
}

@test "products of integers are exact or refused, and so is input that overflows its type" {
    against_numpy ranges "${HERE[@]}"
    mtx a.mtx "array integer general" "1 2" 1000000007 1000000008
    mtx b.mtx "array integer general" "2 1" 1000000007 -1000000006
    run "${HERE[@]}" a.mtx b.mtx -o c.mtx --no-check
    refused "a.mtx and b.mtx hold integers" "floating-point"
    run "$EVENER" multiply a.mtx b.mtx -o c.mtx --backend "$GPU_BACKEND" --gpus 0
    refused "double precision is exact only below 2^53"
    mtx a.mtx "array integer general" "1 2" 9000000000000001 9000000000000003
    mtx b.mtx "array integer general" "2 1" 1 0
    run "$EVENER" multiply a.mtx b.mtx -o c.mtx --backend "$GPU_BACKEND" --gpus 0 --arithmetic int8
    refused "int8 arithmetic is exact only below 2^53" "give --arithmetic native"
    [ ! -e c.mtx ]
    "$EVENER" multiply a.mtx b.mtx -o c.mtx --backend "$GPU_BACKEND" --gpus 0
    [ "$(awk 'END { printf "%.0f", $1 }' c.mtx)" = 9000000000000001 ]
}

# change_meanwhile FOLDER COMMAND...: runs the command once a slow product has opened b.npy.
change_meanwhile() {
    mkdir "$1" && cd "$1" || return
    cp -p ../a.npy b.npy
    cp -p ../other.npy .
    echo old >c.npy
    "$EVENER" multiply ../a.npy b.npy -o c.npy --backend "$GPU_BACKEND" --gpus 0 --cores none --options measure=no \
        --throttle 0.03 >said 2>&1 &
    eventually has_open $! b.npy
    "${@:2}"
    wait $! || echo "exit $?" >>said
}

@test "an input that changes during the run gives no product" {
    local jobs=()
    npy a.npy "400, 400" 1280000
    npy other.npy "400, 400" 0
    head -c 1280000 /dev/zero | tr '\0' '?' >>other.npy
    touch -r a.npy other.npy
    for case in "written dd if=other.npy of=b.npy conv=notrunc" "backdated cp -p other.npy b.npy" \
        "replaced mv other.npy b.npy" "protected chmod 400 b.npy"; do
        read -ra words <<<"$case"
        change_meanwhile "${words[@]}" 3>&- &
        jobs+=($!)
    done
    wait "${jobs[@]}"
    for folder in written backdated replaced; do
        run cat $folder/said
        says "b.npy: the file changed while in use" "exit 1"
        [[ $output != *PASS* && $(<$folder/c.npy) == old ]]
    done
    grep "Result = PASS" protected/said
}

@test "fortran_order decides how the same matrix lies in the file" {
    npy rows.npy "2, 3" 0 False '|u1'
    printf '\1\2\3\4\5\6' >>rows.npy
    npy columns.npy "2, 3" 0 True '|u1'
    printf '\1\4\2\5\3\6' >>columns.npy
    mtx ones.mtx "array integer general" "3 1" 1 1 1
    for order in rows columns; do
        run -0 "${HERE[@]}" $order.npy ones.mtx -o c.mtx --cores 0 --threads 1
        says "Result = PASS"
        [ "$(values c.mtx)" = "6 15" ]
    done
    "${HERE[@]}" rows.npy ones.mtx -o c.mtx --type c --no-check --json | jq -e '.type == "c" and .check == "skipped"'
    [ "$(values c.mtx)" = "6 0 15 0" ]
    run "${HERE[@]}" ones.mtx c.mtx -o d.mtx
    refused "ones.mtx is 3 x 1 and c.mtx is 2 x 1"
}

@test "short files, absurd headers and products that no disk holds are refused" {
    npy one.npy "1, 1" 8
    npy long.npy "3000000000, 1" 24
    npy short.npy "2, 2" 24
    npy tall.npy "30000000, 0" 0
    npy wide.npy "0, 30000000" 0
    mtx huge.mtx "coordinate real general" "1 900000000000000 0"
    mtx row.mtx "coordinate real general" "900000000000000 1 0"
    for case in "long.npy one.npy/too short" "one.npy short.npy/take 32 bytes, and it has 24" \
        "tall.npy wide.npy/the disk has" "huge.mtx row.mtx/the disk has" "row.mtx huge.mtx/more than 10^15" \
        ". one.npy/not a regular file" "one.npy none.npy/No such file"; do
        read -ra factors <<<"${case%/*}"
        run timeout 60 "${HERE[@]}" "${factors[@]}" -o c.npy
        refused "${case#*/}"
    done
    run "${HERE[@]}" one.npy one.npy -o c.csv
    refused "must end in .npy"
    run "${HERE[@]}" one.npy one.npy -o c.npy --host-mem 512
    refused "--host-mem is 512 bytes; give a unit"
    run "${HERE[@]}" one.npy one.npy -o c.npy --host-mem 10B
    refused "too little"
    [ -z "$(compgen -G 'c.*')" ]
}

@test "the help offers no block size, and none is taken" {
    run -0 "$EVENER" multiply --help
    says --gpus
    [[ $output != *--block* ]]
    for flag in -k8 --options=k=8; do
        run -2 "${HERE[@]}" a.npy b.npy -o c.npy "$flag"
    done
    says "there is no block size"
}

@test "the output may be an input or a link to one, and keeps its permissions" {
    mtx a.mtx "array real general" "2 2" 1 3 2 4
    chmod 640 a.mtx
    ln -s a.mtx link.mtx
    "${HERE[@]}" a.mtx a.mtx -o link.mtx
    [[ -L link.mtx && $(values a.mtx) == "7 15 10 22" && $(stat -c %a a.mtx) == 640 ]]
    mtx bad.mtx "array real general" "2 2" 1 3 2 four
    run "${HERE[@]}" a.mtx bad.mtx -o a.mtx
    refused "bad.mtx:6: 'four' is not a number"
    [[ $(values a.mtx) == "7 15 10 22" && -z $(compgen -G '*.tmp') ]]
}

@test "a link to no file is followed, and the output keeps its owner" {
    mtx a.mtx "array real general" "1 1" 3
    ln -s c.mtx link.mtx
    "${HERE[@]}" a.mtx a.mtx -o link.mtx
    [[ -L link.mtx && $(values c.mtx) == 9 ]]
    # Only root can give it away.
    chown 65534:65533 c.mtx || true
    before=$(stat -c '%u %g %a' c.mtx)
    "${HERE[@]}" a.mtx c.mtx -o c.mtx
    [[ $(values c.mtx) == 27 && $(stat -c '%u %g %a' c.mtx) == "$before" ]]
}

@test "a write that fails leaves the old output" {
    npy a.npy "400, 400" 1280000
    echo old >c.npy
    run prlimit --fsize=100000 "${HERE[@]}" a.npy a.npy -o c.npy
    refused "c.npy: File too large"
    [[ $(<c.npy) == old && -z $(compgen -G '*.tmp') ]]
}

@test "a disk that fills during the run leaves the old output" {
    unshare --mount true || skip "a small disk needs a mount namespace"
    mkdir disk
    npy a.npy "400, 400" 1280000
    mtx b.mtx "coordinate real general" "400 400 0"
    # There is room for C at the start, but the dense copy of B then takes it.
    # shellcheck disable=SC2016 # for the inner shell
    run unshare --mount bash -c 'mount -t tmpfs -o size=2M small disk && echo old >disk/c.npy
        TMPDIR=disk "$@"; status=$?; echo "left: $(ls -A disk) $(<disk/c.npy)."; exit $status' - \
        "${HERE[@]}" a.npy b.mtx -o disk/c.npy
    refused "disk/c.npy: No space left on device" "left: c.npy old."
}

@test "a run that is killed outright leaves the old output and nothing else" {
    mkdir out
    echo old >out/c.npy
    mtx a.mtx "coordinate real general" "2000 2000 0"
    touch -d '1 second ago' started
    TMPDIR=out "${HERE[@]}" a.mtx a.mtx -o out/c.npy --host-mem 2K 3>&- &
    eventually is_writing $!
    kill -KILL $!
    wait $! || true
    [[ $(ls -A out) == c.npy && $(<out/c.npy) == old ]]
}

@test "under mpirun each rank reads and writes only its part" {
    # Throttled and unmeasured, the ranks have equal predicted times on any machine.
    against_numpy ranks timeout -k 5 240 mpirun -np 3 "$EVENER" multiply --backend "$GPU_BACKEND" --gpus 0 --cores none \
        --options measure=no --throttle 0.3
}

@test "ranks split a long k, and a slower one gets less of it" {
    local flags=(--backend "$GPU_BACKEND" --gpus 0 --cores none --options measure=no)
    against_numpy long_k timeout -k 5 240 mpirun -np 3 "$EVENER" multiply "${flags[@]}" --throttle 0.3
    npy a.npy "20, 30000" 4800000
    npy b.npy "30000, 20" 4800000
    local rank=(-np 1 "$EVENER" multiply a.npy b.npy -o c.npy --json "${flags[@]}")
    mpi "${rank[@]}" --throttle 0.3 : "${rank[@]}" --throttle 0.1 >json
    jq -e '[.parts[].k.count] | add == 30000 and (.[0] / .[1] | . > 2.5 and . < 3.5)' json
}

@test "ranks that name different files are refused" {
    npy a.npy "2, 2" 32
    cp -p a.npy b.npy
    for case in "b.npy a.npy -o c.npy/b.npy where rank 0 names a.npy" "a.npy b.npy -o d.npy/d.npy where"; do
        read -ra other <<<"${case%/*}"
        run mpi -np 1 "${HERE[@]}" a.npy b.npy -o c.npy : -np 1 "${HERE[@]}" "${other[@]}"
        refused "rank 1 on" "${case#*/}"
    done
    [ "$(echo ./*.npy*)" = "./a.npy ./b.npy" ]
}

@test "one rank may name its cores and another not" {
    mtx a.mtx "array real general" "2 2" 1 3 2 4
    local rank=(-np 1 "${HERE[@]}" a.mtx a.mtx -o c.mtx) core
    core=$("$EVENER" devices --gpus none --json | jq -r '.hosts[0].usable_cores | scan("^[0-9]+")')
    mpi --bind-to none "${rank[@]}" --cores "$core" : "${rank[@]}"
    [ "$(values c.mtx)" = "7 15 10 22" ]
}

@test "ranks that are told to end take their draft with them" {
    mkdir out
    mtx a.mtx "coordinate real general" "2000 2000 0"
    env -u OMPI_MCA_odls_base_sigkill_timeout mpirun -np 2 "${HERE[@]}" a.mtx a.mtx -o out/c.npy --host-mem 4K \
        </dev/null 3>&- &
    eventually bash -c 'find out -size +1M -printf "%b\n" | grep -qE "^[0-9]{3}"'
    kill $!
    wait $! || true
    [ -z "$(ls -A out)" ]
}

@test "a slower rank gets less" {
    npy a.npy "300, 300" 720000
    local rank=(-np 1 "$EVENER" multiply a.npy a.npy -o c.npy --json --backend "$GPU_BACKEND" --gpus 0)
    "${HERE[@]}" a.npy a.npy -o alone.npy
    # Without a CPU model, the throttled GPUs alone set the predicted time.
    mpi "${rank[@]}" --cores none --options measure=no --throttle 0.3 : \
        "${rank[@]}" --cores none --options measure=no --throttle 0.1 >json
    jq -e '[.parts[].rectangle | .w * .h] | .[0] / .[1] | . > 2.5 and . < 6' json
    cmp alone.npy c.npy
}

@test "a machinefile's hosts share the product, and one without the files is named" {
    hosts_start ash birch
    mkdir in out
    printf 'ash slots=2\nbirch\n' >machinefile
    mtx "in/a b.mtx" "coordinate real symmetric" "200 200 2" "200 1 3" "2 2 5"
    local multiply=(on ash timeout -k 5 240 "${HERE[@]}" "in/a b.mtx" "in/a b.mtx" -o out/c.mtx -m machinefile)
    # Equal throttled GPUs that are not measured, so that the shares do not depend on the machine's load.
    "${multiply[@]}" --json --backend simulated --gpus 0 --cores none --options measure=no --throttle 0.1 |
        jq -e '[.parts[] | select(.steps > 0) | .host] == ["ash", "birch"]'
    [ "$(awk 'NR > 2 && $1 != 0 { print NR - 3, $1 + 0 }' out/c.mtx | xargs)" = "0 9 201 25 39999 9" ]

    hosts_hide birch "$PWD/out"
    run "${multiply[@]}"
    refused "birch: " "a folder that they all share"
    run mpi_on ash -host ash,birch "${HERE[@]}" "in/a b.mtx" "in/a b.mtx" -o out/c.mtx
    refused "rank 1 on birch: cannot open" "shared file system"
    [ "$(ls -A out)" = c.mtx ]
    hosts_hide birch "$PWD/in"
    echo "%%MatrixMarket matrix coordinate real general"$'\n200 200 0' | on birch tee "in/a b.mtx"
    run "${multiply[@]}" -o c.mtx
    refused "rank 1 on birch: in/a b.mtx differs from rank 0's"
}
