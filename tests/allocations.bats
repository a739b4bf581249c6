#!/usr/bin/env bats
# Grants, conf_files and job scripts, on this host alone and with no scheduler running.
load common

ranks() {
    HWLOC_SYNTHETIC='pack:2 [numa] core:4 pu:2' "$EVENER" devices --json "$@" |
        jq -r '[.hosts[0].ranks[] | "\(.id // "cpu"):\(.cores)x\(.threads)"] | join(" ")'
}

# measured "HOST SUBOPTIONS GFLOPS"...: a builder run with a rank for each, at a constant speed.
measured() {
    local rank host options speed i=0
    mkdir models-001
    for rank; do
        read -r host options speed <<<"$rank"
        {
            printf '# %s\n' 'routine: mxm' 'k: 100' 'unit-bytes: 240000' "rate.flops: ${speed}e9"
            [[ $options != g=* ]] || echo '# backend: cuda'
            printf 'd time\n1 %s\n' "$(jq -n "0.002 / $speed")"
        } >"models-001/$((i += 1)).model"
        jq -n --arg host "$host" --arg model "$i.model" --arg options "$options" '{$host, $model, slot: "0", command: [],
            host_memory: 1000000000000, options: ($options | split("=") | {(.[0]): .[1], k: "100"})}'
    done | jq -s '{format: 1, routine: "mxm", ranks: .}' >models-001/ranks.json
}

@test "GPUs are numbered within CUDA_VISIBLE_DEVICES, which ends at an entry that is none" {
    gpus() { CUDA_VISIBLE_DEVICES=$1 ranks --backend simulated --cores none "${@:2}"; }
    [ "$(gpus 1,3)" = "simulated-1:7x1 simulated-3:6x1" ]
    [ "$(gpus 1,3 --gpus 1)" = "simulated-3:7x1" ]
    [ "$(gpus GPU-simulated-2,9,0)" = "simulated-2:7x1" ]
    CUDA_VISIBLE_DEVICES=1,3 "$EVENER" init --backend simulated --cores none
    [ "$(grep -o 'g=[0-9]' appfile_fpm | xargs)" = "g=0 g=1" ]
}

@test "two ranks that each see one GPU as number 0 use two" {
    for gpu in 1 3; do
        echo "-np 1 -x CUDA_VISIBLE_DEVICES=$gpu sh -c '$EVENER devices --backend simulated --gpus 0 --json >$gpu'"
    done >app
    "$EVENER" launch -app app </dev/null
    jq -es '[.[].hosts[0].ranks[0] | .gpu, .id] == [0, "simulated-1", 0, "simulated-3"]' 1 3
}

@test "Grid Engine's slots are cores, unbound unless it says which" {
    export JOB_ID=7 NSLOTS=3
    [ "$(ranks --gpus none)" = "cpu:0-7x3" ]
    [ "$(CUDA_VISIBLE_DEVICES=2 ranks --backend simulated)" = "simulated-2:0-7x1 cpu:0-7x2" ]
    [ "$(CUDA_VISIBLE_DEVICES=NoDevFiles ranks --backend simulated)" = "cpu:0-7x3" ]
    run "$EVENER" devices --backend simulated
    refused "give --gpus LIST, --gpus all or --gpus none"
    echo "$HOSTNAME 3 main@$HOSTNAME 0,3:1,0:1,1" >pe
    [ "$(PE_HOSTFILE=pe ranks --gpus none)" = "cpu:3x1 cpu:4-5x2" ]
    echo elsewhere >hosts
    run "$EVENER" devices -m hosts
    refused "elsewhere, which is not among this job's hosts"
}

@test "init takes ranks, cores and suboptions from a conf_file" {
    printf '%s\r\n' '#hostname rank_intra bind device_type suboptions' 'n1 0 0-9 cpu OMP_NUM_THREADS=10,k=640,N=100' '' \
        'n1	1	10	GPU	id=1,k=640' 'n2 0 1:0-3 gpu k=640' >conf_file
    "$EVENER" init -c conf_file -U 100
    [ "$(cat rankfile)" = "$(printf 'rank %s\n' '0=n1 slot=0-9' '1=n1 slot=10' '2=n2 slot=1:0-3')" ]
    [ "$(cut -d' ' -f2,9 appfile_fpm | xargs)" = "n1:2 k=640,backend=cpu,threads=10,N=100 n1:2 k=640,g=1 n2:1 k=640,g=0" ]

    echo 'localhost 0 na cpu k=16' >unbound
    "$EVENER" init -c unbound -f plain -U 4
    [ ! -e plain/rankfile ]
    "$EVENER" launch -app plain/appfile_fpm </dev/null
    [ -e models-001/ranks.json ]
    echo 'n1 1 0-3 cpu' >>unbound
    run "$EVENER" init -c unbound
    refused "unbound:2: bind is '0-3'; give cores on every line, or on none"
}

@test "72 ranks on two hosts get real names and one line each" {
    for rank in {0..71}; do echo "n$((rank / 36)) $((rank % 36)) $((rank % 36)) cpu k=8"; done >conf_file
    "$EVENER" init -c conf_file
    diff rankfile <(for rank in {0..71}; do echo "rank $rank=n$((rank / 36)) slot=$((rank % 36))"; done)
}

@test "a script asks only for the ranks that get work" {
    measured "a g=0 1000" "a g=1 1000" "a threads=6 500" "b threads=32 0.000001"
    run -0 "$EVENER" script --slurm -n 20000 -A physics -q gpu --gpu-resource gres=gpu:a100 --preamble 'module load cuda'
    for line in nodes=1 cpus-per-task=8 gres=gpu:a100:2 account=physics partition=gpu; do says "#SBATCH --$line"$'\n'; done
    says $'module load cuda\nexec '
    # Three matrices take 9156 MiB.
    [[ $output =~ --mem=([0-9]+)M ]]
    ((BASH_REMATCH[1] > 9156 && BASH_REMATCH[1] < 14000))
    run -0 "$EVENER" script --sge -n 20000 --pe smp
    says $'#$ -pe smp 8\n#$ -l gpu=2\n'
    run "$EVENER" script --sge -n 20000
    refused "8 slots; name a parallel environment with --pe"
    [ "$(ls -A)" = models-001 ]
}

@test "paths stay text in a script, and what cannot is refused" {
    # shellcheck disable=SC2016
    folder='a b'\''c $(touch x) `touch y` %j'
    mkdir "$folder"
    (cd "$folder" && measured "a threads=1 10")
    "$EVENER" script --slurm -n 1000 -f "$folder" --preamble 'exec() { printf "%s\n" "$@"; }' >job
    bash job | grep -Fx -- "--models=$PWD/$folder/models-001"
    [ ! -e x ]
    [ ! -e y ]
    run "$EVENER" script --slurm -n 1000 -f "$folder" -A $'a\n#SBATCH --exclusive'
    refused "cannot be a name in a directive"
    run "$EVENER" script --sge -n 1000 -f "$folder" -- --trace $'a\n#$ -q b'
    refused "control character"

    printf '%s\n' '-np 2 /a "b c" %t' '-np 1 /d' '-np 1 /a "b c" %t' >app
    [ "$("$EVENER" script --multi-prog --app app)" = \
        "$(printf '%s\n' '# srun --ntasks=4 --multi-prog FILE' "0-1,3 /a 'b c' '%t'" '2 /d')" ]
    echo "-np 1 /a \"it's\"" >app
    run "$EVENER" script --multi-prog --app app
    refused "cannot be written for srun"
}

@test "models of other hardware are refused, not borrowed" {
    measured "a threads=1 10"
    run "$EVENER" run -n 100 --gpus none --models .
    refused "leaving out $HOSTNAME" "no host is like one in"
    run "$EVENER" run -n 100 --models . --mem 1G
    refused "--models fixes the ranks"
}

@test "a kept folder serves one run at a time" {
    mkdir kept
    run flock kept/.lock "$EVENER" run -n 100 --gpus none --keep kept
    refused "another run is working in"
}
