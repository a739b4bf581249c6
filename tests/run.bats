#!/usr/bin/env bats
# evener run: the whole chain, its cache, and what it leaves behind.
load common

QUICK=(--time-limit 1 -k 32 --gpus none)

evener_run() {
    env -u OMPI_ALLOW_RUN_AS_ROOT -u OMPI_MCA_rmaps_base_oversubscribe timeout -k 5 240 "$EVENER" run "$@"
}

measurements() {
    find "$XDG_CACHE_HOME" -name ranks.json | wc -l
}

# The number of the latest measurement, which has replaced the earlier ones.
generation() {
    basename cache/evener/*/models-*
}

# due TIME: when the cached models are next to be checked.
due() {
    local run
    for run in cache/evener/*/models-*; do echo "{\"due\": $1}" >"$run/review.json"; done
}

# A device whose speed does not depend on the load. Calibrating it takes two of the seconds.
steady() {
    evener_run --time-limit 3 -k 32 --backend simulated --gpus 0 --cores none --mem 4M --throttle 0.04 --arithmetic native "$@"
}

# misjudge FACTOR: the cached model becomes that many times as fast.
misjudge() {
    local model=(cache/evener/*/models-*/*.model)
    awk -v factor="$1" '/^[0-9]/ { $2 /= factor } /rate.product/ { $3 *= factor } 1' "${model[0]}" >model
    mv model "${model[0]}"
}

@test "run measures once for every n and host name, and again when the choices change" {
    mkdir temporary
    export TMPDIR=$PWD/temporary
    run -0 evener_run -n 200 "${QUICK[@]}"
    says "Result = PASS"
    [ -z "$(find temporary -name 'evener-*')" ]

    sed -i "s/\"host\": *\"[^\"]*\"/\"host\": \"localhost\"/" cache/evener/*/*/ranks.json
    due 9999999999
    evener_run -n 333 "${QUICK[@]}" --json --repeat 2 --trace trace.json --keep kept >json
    jq -e '.n == 333 and .check == "pass" and (.runs | length) == 2' json
    jq -e '.traceEvents | length > 0' trace.json
    [ "$(jq -r '.ranks[0].host' kept/models-001/ranks.json)" = "$HOSTNAME" ]
    [ "$(generation)" = models-001 ]
    evener_run -n 200 "${QUICK[@]}" --remeasure
    [ "$(generation)" = models-002 ]
    [ "$(measurements)" = 1 ]

    evener_run -n 200 "${QUICK[@]}" --type s --json | jq -e '.type == "s"'
    [ "$(measurements)" = 2 ]
}

@test "a model that mispredicts a multiply is replaced, whether too slow or too fast" {
    steady -n 64
    for factor in 0.1 10; do
        misjudge "$factor"
        due 9999999999
        run -0 steady -n 192
        says "using the models"
        run -0 steady -n 192 --json
        says "replacing the cached models"
        jq -e '.predicted / .seconds | . > 0.4 and . < 2.5' <<<"${lines[-1]}"
    done
    [ "$(generation)" = models-003 ]
}

@test "a model that no multiply has confirmed is checked in time, and replaced only if it is wrong" {
    steady -n 32
    due 0
    run -0 steady -n 32
    says "checking the cached models"
    # Only its link, which is memcpy, may vary.
    [[ $(generation) == models-001 || $output == *"link's speed"* ]]
    run -0 steady -n 32
    [[ $output != *checking* ]]
    misjudge 0.1
    due 0
    run -0 steady -n 32
    says "replacing the cached models"
    says "its speed is"
}

@test "a damaged cached model is measured again" {
    evener_run -n 64 "${QUICK[@]}"
    for damage in 'sed -i s/^1/x/ *.model' 'sed -i /rate/d *.model' 'rm *.model' 'truncate -s 40 ranks.json'; do
        # shellcheck disable=SC2086 # a command and its words
        (cd cache/evener/*/models-* && $damage)
        run -0 evener_run -n 64 "${QUICK[@]}"
        says "measuring"
        says "Result = PASS"
    done
    [ "$(generation)" = models-005 ]
}

@test "kept files run by hand, with more GPU ranks than cores and no rankfile" {
    evener_run -n 256 --time-limit 2 -k 32 --backend simulated --gpus 0-2 --mem 4M --keep kept --json >json
    jq -e '.check == "pass" and (.parts | length) >= 3' json
    rm -r cache
    cd kept
    "$PARTITIONER" -l mxm -o N=5 -m machinefile
    unset OMPI_MCA_rmaps_base_oversubscribe
    run -0 mpi -rf rankfile -app appfile_mxm
    says "Result = PASS"
    run -0 mpi -app appfile_mxm
    says "Result = PASS"
}

@test "two runs at once share one measurement" {
    evener_run -n 100 "${QUICK[@]}" >first 3>&- &
    evener_run -n 150 "${QUICK[@]}" >second
    wait $!
    grep 'Result = PASS' first
    grep 'Result = PASS' second
    [ "$(generation)" = models-001 ]
}

@test "several sizes and algorithms give rows with Student's t intervals" {
    evener_run -n 96,128 -a even,optimal --repeat 3 --csv "${QUICK[@]}" --threads 1 >csv
    [ "$(cut -d, -f1-3,9 csv | xargs)" = \
        "n,algorithm,runs,check 96,even,3,pass 96,optimal,3,pass 128,even,3,pass 128,optimal,3,pass" ]
    # With two runs the 95% interval is the mean +- 12.706 times half their difference.
    evener_run -n 96 -a even,constant --repeat 2 --json "${QUICK[@]}" --threads 1 >json
    jq -e '.results | length == 2 and all(((.runs[0] - .runs[1]) | fabs) * 6.3531 / (.high - .seconds) - 1 | fabs < 1e-3)' json
}

@test "what cannot work is refused before anything is measured" {
    run evener_run -n 100,2000000 "${QUICK[@]}"
    refused "n = 2000000 needs 87.3 TiB"
    run evener_run -n 100 -a 3
    refused "optimal"
    run evener_run --gpus none
    refused "-n 8192"
    run evener_run -n 100 --repeat 5000 "${QUICK[@]}"
    refused "from 1 to 1000"
    mkdir mine
    echo "rank 0=localhost slot=4000" >mine/rankfile
    run evener_run -n 100 "${QUICK[@]}" --keep mine
    refused "mine/rankfile is for other ranks"
    [ ! -e cache ]
}

@test "a result that cannot be written is a failure, and a trace replaces only a trace" {
    to_full_disk() { evener_run -n 64 "${QUICK[@]}" >/dev/full; }
    run to_full_disk
    refused "standard output: No space"
    echo precious >notes
    for case in "notes:exists and is not a trace" "missing/trace.json:No such file"; do
        run evener_run -n 64 "${QUICK[@]}" --trace "${case%:*}"
        refused "${case#*:}"
        [[ $output != *Result* ]]
    done
    [ "$(cat notes)" = precious ]
    evener_run -n 64 "${QUICK[@]}" --trace trace.json
    evener_run -n 64 "${QUICK[@]}" --trace trace.json
}

@test "a limit on the size of files does not limit the memory that ranks share" {
    limited() { ulimit -f 1024 && evener_run "$@"; }
    run -0 limited -n 1024 --time-limit 1 -k 128 --backend simulated --gpus 0 --mem 8M --static
    says "Result = PASS"
}

@test "a run that is told to end takes its job and its folder along" {
    mkdir temporary
    TMPDIR=$PWD/temporary "$EVENER" run -n 100 --gpus none --time-limit 100 3>&- &
    eventually compgen -G 'temporary/evener-*/evener-*/*.partial'
    mpirun=$(pgrep -P $!)
    builders=$(pgrep -P "$mpirun")
    kill $!
    wait $! || [ $? = 143 ]
    for pid in $mpirun $builders; do eventually ended "$pid"; done
    [ -z "$(find temporary -name 'evener-*')" ]
    [ "$(measurements)" = 0 ]
}

@test "Ctrl-Z suspends the job too, and fg lets it finish" {
    in_state() { grep -q "^State:.[$2]" "/proc/$1/status"; }
    mkdir temporary
    # Only a job of a shell with job control can be suspended.
    set -m
    TMPDIR=$PWD/temporary "$EVENER" run -n 100 -k 32 --gpus none --time-limit 3 >log 3>&- &
    set +m
    eventually compgen -G 'temporary/evener-*/evener-*/*.partial'
    mpirun=$(pgrep -P $!)
    builders=$(pgrep -P "$mpirun,$(pgrep -d, -P "$mpirun")" builder)
    kill -TSTP $!
    for pid in $! $builders; do eventually in_state "$pid" T; done
    kill -CONT $!
    eventually ended $!
    grep 'Result = PASS' log
}

@test "a GPU that is busy, or has an old driver, is left out with its reason" {
    export CUDA_VISIBLE_DEVICES=0,1 EVENER_SIMULATED_FAULT=busy
    run -0 evener_run -n 128 --time-limit 1 -k 32 --backend simulated --mem 4M --keep kept
    says "GPU 0: the simulated GPU is busy"
    says "Result = PASS"
    jq -e '[.ranks[].options.g // empty] == ["1"]' kept/models-001/ranks.json
    run "$EVENER" devices --backend simulated --gpus 0,1
    refused "GPU 0: the simulated GPU is busy"

    export EVENER_SIMULATED_FAULT=driver
    "$EVENER" devices --backend simulated --json 2>errors | jq -e '.hosts[0].ranks | length > 0 and all(.gpu == null)'
    grep 'driver is too old' errors
    run "$EVENER" devices --backend simulated --cores none
    refused "driver is too old" "no device is left"
}

@test "ranks stay inside a taskset mask that mpirun ignores" {
    last=$(taskset -cp $$ | grep -o '[0-9]*$')
    slot=$(taskset -c "$last" "$EVENER" devices --gpus none --json | jq -r '.hosts[0].usable_cores')
    taskset -c "$last" timeout 240 mpirun -np 1 "$BUILDER" -l mxm -o k=16,backend=cpu -U4 --time-limit 1 </dev/null
    [ "$(jq -r '.ranks[0].slot' models-001/ranks.json)" = "$slot" ]
}

@test "a rank that mpirun bound to one core gets the threads that it asks for" {
    "$EVENER" devices --gpus none --threads 2 || skip "it needs two cores"
    mpi -np 1 --bind-to core "$BUILDER" -l mxm -o k=16,backend=cpu,threads=2 -U4 --time-limit 1
    jq -e '.ranks[0].slot | test("^[0-9]+[-,][0-9]+$")' models-001/ranks.json
}

@test "a rank whose OpenMP runtime bound it to one core gets the threads that it asks for" {
    "$EVENER" devices --gpus none --threads 2 || skip "it needs two cores"
    mpi -np 1 --bind-to none env OMP_PROC_BIND=TRUE LD_PRELOAD=libgomp.so.1 ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 \
        "$BUILDER" -l mxm -o k=16,backend=cpu,threads=2 -U4 --time-limit 1
    jq -e '.ranks[0].slot | test("^[0-9]+[-,][0-9]+$")' models-001/ranks.json
}

@test "the laptop example runs" {
    PATH=$BUILD/tools:$PATH run -0 "$SOURCE/examples/laptop/run"
    says "Result = PASS"
}

@test "the hybrid example's files start the three steps and draw no warning" {
    (($(lscpu --parse=core | grep -v '^#' | sort -u | wc -l) > 1)) || skip "it needs two cores"
    [ "$(nproc)" = "$(nproc --all)" ] || skip "it needs the whole machine"
    ln -s "$BUILD" cpu_config
    ln -s "$BUILD" cuda_config
    K=32 U=16 "$SOURCE/examples/hybrid/write-files"
    sed -i 's/,g=0/&,backend=simulated/; s/k=32 /k=32,backend=cpu /; s/$/ --time-limit 2/' appfile_fpm
    mpi -rf rankfile -app appfile_fpm
    run -0 cpu_config/tools/partitioner -l cpu_config/routines/mxm/.libs/libmxm_col.so -D16 -o N=4 -m machinefile
    [[ $output != *"does not match"* ]]
    run -0 mpi -rf rankfile -app appfile_mxm
    says "Result = PASS"
}
