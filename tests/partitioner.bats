#!/usr/bin/env bats
load common

three_models() {
    mkdir m
    echo '1 3' >m/a.model
    printf 'd,time\r\n10,50\r\n' >m/b.model
    printf '# d time\n1 8\n2 16\n' >m/c.model
}

# An invented run of mxm with k=64 in folder $1: a GPU and two cores on this host, and a core on `far`.
# $2 is each host's memory.
make_run() {
    local head=$'# routine: mxm\n# k: 64\n# unit-bytes: 98304'
    mkdir -p "$1"
    printf '%s\n' "$head" '# device: Fast' '# backend: simulated' '1 0.001' >"$1/gpu.model"
    printf '%s\n' "$head" '# device: Slow' '# backend: gsl' '1 0.01' >"$1/cpu.model"
    jq -n --arg here "$(hostname)" --argjson memory "${2:-1000000000}" '{format: 1, routine: "mxm", ranks: [
        {host: $here, slot: "0", model: "gpu.model", options: {k: "64", g: "0"}, command: ["/bin/mxm", "-g0"]},
        {host: "far.invalid", slot: "0", model: "cpu.model", options: {k: "64"}, command: ["/bin/mxm"]},
        ({slot: ("1", "2")} + {host: $here, model: "cpu.model", options: {k: "64"}, command: ["/bin/mxm"]})
        ] | map(.host_memory = $memory)}' >"$1/ranks.json"
}

@test "model files and directories are devices in order, and nothing is written" {
    three_models
    gives '.time == 120 and .gap == 0 and [.parts[].d] == [14, 40, 24]' -D 78 m/c.model m/a.model m/b.model
    gives '[.parts[] | [.d, .time]] == [[5, 15], [3, 15], [2, 16]]' -D10 m/
    [[ $(ls) == $'json\nm' ]]
    gives '.algorithm == "manual" and .time == 56' -D10 --shares 1,2,7 -p out m
    grep -qP '^2\tlocalhost\t7\t56\t' out
}

@test "a layout tiles the matrix in elements" {
    three_models
    gives '.n == 640 and ([.parts[].d] | add) == 100 and .time < 152.3 and
        ([.parts[].rectangles[] | .w * .h] | add) == 640 * 640' -o N=10,k=64 m
    gives '[.parts[].rectangles[] | .w * .h] == [1200, 1200, 1200]' -o N=6,k=10 -a even m
    gives '.D == 4 and ([.parts[].rectangles[] | .w * .h] | add) == 10000' -o n=100,k=64 m
}

@test "slow devices that save under 2% and under 50 ms stay idle, if a routine predicts the layout" {
    printf '# routine: mxm\n# k: 64\n1 1e-6\n' | tee gpu0.model >gpu1.model
    printf '# routine: mxm\n# k: 64\n1 1e-4\n' | tee cpu0.model >cpu1.model
    gives '[.parts[].share] == [0, 0, 0.5, 0.5] and (.note | test("idle: 2 of them"))' -o N=100 ./*.model
    gives 'all(.parts[]; .share > 0) and .time > 10 and .note == null' -o N=300 ./*.model
    sed s/1e-4/4e-5/ cpu0.model >faster
    gives 'all(.parts[]; .share > 0)' -o N=100 gpu0.model faster
    sed -i /routine/d ./*.model
    gives 'all(.parts[]; .share > 0)' -o N=100 ./*.model
}

@test "equal CPUs in separate files work or stay idle together" {
    printf '# routine: mxm\n# k: 64\n1 1e-6\n' >gpu
    for i in {0..7}; do printf '# routine: mxm\n# k: 64\n1 2.0%de-4\n' "$i" >"cpu$i"; done
    gives 'all(.parts[]; .share > 0)' -o N=100 gpu cpu[0-7]
    gives '[.parts[].share] == [1, 0, 0, 0]' -o N=100 gpu cpu[0-2]
}

@test "many GPUs in separate files end together" {
    for i in {10..21}; do cp "$SOURCE/models/h200-xeon/0-nvidia-h200.model" "gpu$i"; done
    gives '([.parts[].time] | min) > 0.97 * .time' -o N=100 gpu*
}

@test "--compare shows each algorithm and each device alone" {
    printf '10 1\n20 2\n50 45\n' >cliff.model
    printf '# limit: 90\n10 1\n' >small.model
    gives '.compare | .alone == [90, null] and (.algorithms | map({(.algorithm): .time}) | add |
        .even == 45 and .["constant:1"] == 45 and .constant == 9 and .optimal == 7.7)' \
        -D100 --compare cliff.model small.model
    run "$PARTITIONER" -D100 --compare cliff.model small.model
    says 'does not fit'
}

@test "--fit chooses the curve" {
    printf '%s\n' '10 1' '20 4' '30 9' '40 16' '50 25' >square.model
    gives '.time == 6.5' -D25 square.model
    gives '.time == 6.25' -D25 --fit akima square.model
    gives '.time == 12.5' -D25 --fit constant square.model
}

@test "multiroot says when it does not converge" {
    printf '1 1\n1000 1\n' >flat.model
    printf '1 5\n1000 5\n' >high.model
    run -0 --separate-stderr "$PARTITIONER" -D100 -a multiroot --json flat.model high.model
    jq -e '([.parts[].d] | add) == 100 and (.note | test("did not converge"))' <<<"$output"
}

@test "the latest complete run gives the distribution, the rankfile and the appfile" {
    mkdir models-001 models-003.partial
    make_run models-002
    run -0 "$PARTITIONER" -l "$LIBMXM" -D169 -o N=13
    says 'Fast (simulated, g=0)'
    says models-002
    grep -qx '# side: 832' partition.dist
    grep -qP '^0\t\S+\t13\d\t1.[67]\d*(\t\d+){4}\tk=64,g=0,backend=simulated$' partition.dist
    grep -qx 'rank 1=far.invalid slot=0' rankfile
    grep -q '/bin/mxm -g0$' appfile_mxm

    "$PARTITIONER" -f models-002 -o N=13 -p other.dist
    cmp partition.dist other.dist
    grep -q '/bin/mxm -g0 -p other.dist$' appfile_mxm
}

@test "a machinefile narrows the run to its hosts" {
    make_run runs/models-001
    echo 'localhost slots=3' >machinefile
    gives '[.parts[].d] == [120, 12, 12]' -f runs -m machinefile -o N=12
    [[ $(cut -d' ' -f3 rankfile) == $'slot=0\nslot=1\nslot=2' ]]
    echo far >machinefile
    gives '[.parts[].d] == [144]' -f runs -m machinefile -o N=12
    echo other >machinefile
    run "$PARTITIONER" -f runs -m machinefile -o N=12
    refused 'machinefile lists other' 'no model'
}

@test "--like gives hosts that were not measured the ranks of one that was" {
    make_run models-001
    printf '%s\n' c.invalid far d.invalid >machinefile
    run -0 "$PARTITIONER" -m machinefile --like localhost -D100
    says "2 hosts, the first of them c.invalid, are taken to have the cores, GPUs and memory of $(hostname)"
    [[ $(cut -d= -f2,3 rankfile | xargs) == "far.invalid slot=0 $(echo {c,d}.invalid\ slot={0,1,2})" ]]
    [[ $(grep -c -- -g0 appfile_mxm) == 2 ]]
    gives '[.parts[].host] == ["far.invalid", "c.invalid", "d.invalid", "d.invalid", "d.invalid"]' \
        -m machinefile --like far,d=localhost -D100
    run -0 "$PARTITIONER" -m machinefile --like far,d=localhost -D100
    says "c.invalid is taken to have the cores, GPUs and memory of far.invalid"
    says "d.invalid is taken to have the cores, GPUs and memory of $(hostname)"
    while IFS='|' read -r like message; do
        run "$PARTITIONER" -m machinefile --like "$like" -D100
        refused "$message"
    done <<'END'
any|differ; name the one to copy
other|no model from other
c=far|lists d.invalid
e=far|does not list it
far,localhost|which host is like which
END
    jq '.ranks |= [.[1], (.[1] | .host = "b.invalid")]' models-001/ranks.json >alike
    mv alike models-001/ranks.json
    gives '[.parts[].d] == [33, 33, 33]' -m machinefile --like any -D99
}

@test "an idle rank keeps its number" {
    make_run models-001
    gives '[.parts[].d] == [5, 0, 0, 0]' -D5
    [[ $(grep -c '^[0-3]' partition.dist) == 4 && $(wc -l <rankfile) == 4 ]]
}

@test "a rankfile that the user wrote is kept, with a warning" {
    make_run models-001
    echo 'rank 0=localhost slot=0' | tee rankfile >mine
    run -0 "$PARTITIONER" -o N=4
    says 'warning: kept your rankfile'
    cmp rankfile mine
}

@test "shares keep within each node's memory, and a job too big says what it needs" {
    make_run models-001 $((60 * 98304))
    gives '.parts[1].d == 40' -D100
    run "$PARTITIONER" -o N=10
    refused 'with the buffers for panels' 'it has 5.6 MiB'
    run "$PARTITIONER" -o N=11
    refused '121 units do not fit' '11.3 MiB are needed'
    make_run models-002 $((600000 * 98304))
    gives '.parts[1].share > 0.4 and .parts[1].share < 0.55 and .nodes[0].memory <= 600000 * 98304' -o N=1000
    # Nodes on one host share its memory.
    jq '.ranks[2:][].options.node = "1"' models-002/ranks.json >apart
    mv apart models-002/ranks.json
    gives '(.nodes | length) == 3 and .nodes[0].memory + .nodes[2].memory <= 600000 * 98304' -o N=1000
}

@test "what contradicts the run is refused, and nothing is written" {
    make_run models-001
    while IFS='|' read -r words message; do
        read -ra words <<<"$words"
        run "$PARTITIONER" "${words[@]}"
        refused "$message"
    done <<'END'
-D99 -o N=10|D is 99, but N=10
-o N=10,k=32|k=32, but the models were measured with k=64
-o N=10,g=1|measured with g=0
-o N=10,mem=1G|measured without mem
-o N=10,colour=red|unknown suboption 'colour'
-o N=10,n=100|n=100 is not N=10 blocks
-o k=64|-D UNITS
-D0|-D is '0'
-D10 -a3|even, constant, geometric, multiroot, manual, optimal
-D10 -a manual|--shares
-D10 --shares 5,5|there are 4 devices
-D10 --shares 5,5,5,5|sum to more
-D10 -l missing.so|missing.so
-D10 -l jacobi|the models are of mxm
-D10 -m missing|missing
-D10 -f missing|missing
-D10 missing.model|missing.model
-D10 -p models-001/gpu.model|is not a distribution
-D10 -p models-001/ranks.json|is not a distribution
END
    [[ $(ls) == models-001 ]]
    rm models-001/cpu.model
    run "$PARTITIONER" -D10
    refused cpu.model
}

@test "a bad model is refused with its file and line" {
    three_models
    printf 'd time\n1 1\n2 -0.2\n' >m/b.model
    run "$PARTITIONER" -D10 m
    refused 'm/b.model:3: time is -0.2'
    printf '# k: 8\n1 1\n' >m/a.model
    printf '# k: 9\n1 1\n' >m/b.model
    run "$PARTITIONER" -D10 m
    refused 'b.model was measured with k=9' k=8
}

@test "a routine's own n is no matrix side, and a routine's name in a model loads nothing" {
    printf '%s\n' '# routine: ./libown.so' '# n: 100' '1 1' >own.model
    gives '.parts == [{d: 100, time: 100, share: 1, device: "own.model", model: "own.model"}]' -D100 -o n=100 own.model
    run "$PARTITIONER" -D100 -o n=200 own.model
    refused 'measured with n=100'
}

@test "recorded H200 models: the CPUs help a long product, and stay out of a short one" {
    gives '.time > 9 and .time < 11 and .parts[0].share > 0.98 and all(.parts[]; .share > 0)' \
        -f "$SOURCE/models/h200-xeon" -D10000 -o N=100
    gives '.parts[0].share == 1' -f "$SOURCE/models/h200-xeon" -o n=8192
}

@test "a routine is gemm if it says so, whatever its name, and one of ABI 1 still loads" {
    printf '# k: 64\n# type: s\n1 1\n' | tee a.model >b.model
    local halves=(-o N=100 -a even --layout columns a.model b.model)
    gives '.nodes[0] | .bytes_received == 4 * 6400 * 3200 and .compute >= 2' \
        -l "$BUILD/tests/partitioner/.libs/libabi2.so" "${halves[@]}"
    gives '.nodes[0] | .bytes_received == 8 * 6400 * 3200 and (.compute - 1 | fabs) < 1e-9' \
        -l "$BUILD/tests/partitioner/.libs/libabi1.so" "${halves[@]}"
}
