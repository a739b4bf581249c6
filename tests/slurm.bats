#!/usr/bin/env bats
# Jobs under a real slurmctld and slurmd.
load common
load hosts
load schedulers

setup_file() {
    { hosts_start login ash birch cedar dogwood && slurm_start login ash birch cedar dogwood; } || is_lacking
}

teardown_file() {
    hosts_stop
}

# The command runs on the login host, as salloc has it.
allocate() {
    on login timeout -k 5 90 salloc --quiet "$@" </dev/null
}

submit() {
    on login timeout -k 5 90 sbatch --wait --parsable "$@" </dev/null || { cat evener-*.out >&2; return 1; }
}

@test "devices are found on the job's hosts, and are those that it was granted" {
    allocate -w ash,birch --gpus-per-node=1 "$EVENER" devices --backend simulated --json >json
    jq -e '[.hosts[] | .host, .granted_cores, [.ranks[].gpu]] == ["ash", 1, [0], "birch", 1, [0]]' json
    # The submitting shell's variable is not the job's.
    CUDA_VISIBLE_DEVICES=2 allocate -w ash "$EVENER" devices --backend simulated --json >json 2>errors
    jq -e '[.hosts[] | .host, [.ranks[].gpu]] == ["ash", [null]]' json
    grep 'Slurm granted none' errors
}

@test "a job's cores are all used, however it asked for them" {
    (($(lscpu --parse=core | grep -v '^#' | sort -u | wc -l) > 1)) || skip "it needs two cores"
    for shape in --cpus-per-task=2 --ntasks-per-node=2; do
        allocate -w ash,birch --threads-per-core=1 "$shape" "$EVENER" devices --gpus none --threads 1 --json >json
        jq -e '[.hosts[] | [.ranks[].cores] | unique | length] == [2, 2]' json
    done
    # More ranks than the job has tasks, from a shell that is itself a step.
    on login timeout 90 srun -w ash -n1 -c2 --threads-per-core=1 "$EVENER" run -n 100 -k 32 --time-limit 1 \
        --gpus none --threads 1 --keep kept </dev/null
    jq -e '[.ranks[].slot] | unique | length == 2' kept/models-001/ranks.json
}

@test "two jobs on one host and in one folder keep to their own core, GPU and files" {
    (($(lscpu --parse=core | grep -v '^#' | sort -u | wc -l) > 1)) || skip "it needs two cores"
    cat >job <<END
#!/bin/sh
touch started-\$1
until [ -e started-one ] && [ -e started-two ]; do sleep 0.1; done
$EVENER devices --backend simulated --json >devices-\$1 &&
    $EVENER run -n \$2 -k 32 --time-limit 1 --backend simulated --mem 4M --json >result-\$1
END
    submit -w ash --gpus-per-node=1 -o evener-1.out job one 100 3>&- &
    submit -w ash --gpus-per-node=1 -o evener-2.out job two 150
    wait $!
    jq -es '[.[].hosts[].ranks[]] | length == 2 and .[0].cores != .[1].cores and .[0].id != .[1].id' devices-*
    jq -es '[.[] | .n, .check] == [100, "pass", 150, "pass"]' result-*
}

@test "models from two hosts give a script that runs on two others" {
    mkdir "it's \$here"
    allocate -w ash,birch env -C "it's \$here" sh -ec "$EVENER init -k 32 -U 64 --gpus none -o throttle=1
        sed -i 's/\$/ --time-limit 2/' appfile_fpm
        $EVENER launch -rf rankfile -app appfile_fpm"
    "$EVENER" script --slurm -f "it's \$here" -n 1000 -q main -A physics --preamble 'echo loaded' \
        --directive --exclude=ash,birch -- --keep kept >job
    grep -x '#SBATCH --nodes=2' job
    run -0 cat "evener-$(submit job).out"
    says loaded
    says "Result = PASS"
    [ "$(cut -d' ' -f2 kept/rankfile | xargs)" = "0=cedar 1=dogwood" ]
    [ ! -e cache ]
}

@test "the multi-prog file starts a kept plan, which mpirun made inside the job" {
    protocol=pmix
    [[ $MPIRUN != *mpich* ]] || protocol=pmi2
    allocate -w ash,birch sh -ec "$EVENER run -n 128 -k 32 --time-limit 1 -a even --gpus none --mpirun $MPIRUN --keep kept
        cd kept
        $EVENER script --multi-prog --rankfile rankfile -- --json >programs
        srun --mpi=$protocol --ntasks=2 --multi-prog programs >json"
    jq -e '.check == "pass" and [.parts[].host] == ["ash", "birch"]' kept/json
}

@test "a job cannot launch outside its allocation, and fails when a rank does" {
    echo '-host cedar -np 1 true' >outside
    run allocate -w ash "$EVENER" launch -app outside
    refused "cedar is not among this job's hosts"
    printf '%s\n' '-host ash -np 2 sleep 200' '-host birch -np 1 sh -c "sleep 1; exit 7"' >failing
    run allocate -w ash,birch "$EVENER" launch -app failing
    ((status != 0 && status != 124))
}

@test "srun is enough, without mpirun" {
    mkdir lacking
    printf '#!/bin/sh\nexit 127\n' >lacking/mpirun
    chmod +x lacking/mpirun
    printf '%s\n' '%%MatrixMarket matrix array real general' '1 1' 3 >three.mtx
    PATH=$PWD/lacking:$PATH allocate -w ash,birch "$EVENER" multiply three.mtx three.mtx -o nine.mtx --json >json
    jq -e '[.parts[].host] == ["ash", "birch"]' json
}

@test "files are multiplied on the job's hosts, with the GPUs that it was granted" {
    printf '%s\n' '%%MatrixMarket matrix coordinate real general' '200 200 1' '200 200 3' >'a b.mtx'
    allocate -w ash,birch --gpus-per-node=1 "$EVENER" multiply 'a b.mtx' 'a b.mtx' -o c.mtx --backend simulated --json >json
    jq -e '[.parts[] | .host, .gpus] == ["ash", 1, "birch", 1]' json
    [ "$(awk 'END { print $1 + 0 }' c.mtx)" = 9 ]
}
