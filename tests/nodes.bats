#!/usr/bin/env bats
# The partitioner across nodes.
load common

# cluster FOLDER HOST:SPEEDS[:BANDWIDTH]...: an invented run of mxm, with a rank for each of a host's speeds, which are
# in GFLOP/s with commas between them. From 1000 on, a rank is a GPU.
cluster() {
    local entry host speeds bandwidth speed
    mkdir -p "$1"
    for entry in "${@:2}"; do
        IFS=: read -r host speeds bandwidth <<<"$entry"
        for speed in ${speeds//,/ }; do
            printf '%s\n' '# routine: mxm' '# k: 100' '# unit-bytes: 240000' "$speed 0.002" \
                "# backend: $( ((speed < 1000)) && echo gsl || echo simulated)" >"$1/$speed.model"
            echo "{\"host\": \"$host.invalid\", \"slot\": \"0\", \"model\": \"$speed.model\", \"options\": {}," \
                "\"command\": [\"mxm\"], \"host_memory\": 100000000000, \"bandwidth\": ${bandwidth:-1e10}}"
        done
    done | jq -s '{format: 1, routine: "mxm", ranks: .}' >"$1/ranks.json"
}

@test "equal nodes get equal rectangles in a near-square grid" {
    cluster one a:10,10,10
    gives '.layout == "columns" and all(.nodes[]; .rectangles | map([.w, .h]) == [[6000, 3000]]) and
        .bytes == 8 * 4 * 12000 * 12000 and .time < 1.01 * 2 * 12000 * 12000 * 12000 / 240e9' -o n=12000 --nodes 8:one
    gives 'all(.nodes[]; .rectangles | map([.w, .h]) == [[4000, 4000]])' -o n=12000 --nodes 9:one
}

@test "unequal nodes reach the sum of their speeds" {
    cluster . a:10,10,10,10,10,10,10,10 b:10,10,10,10 c:10,10 d:10 e:10
    gives '.time < 1.01 * 2 * 8000 * 8000 * 8000 / 160e9 and (.nodes | map(.bytes_sent) | add) == .bytes' -o n=8000
    run -0 "$PARTITIONER" -o n=8000 --compare
    says 'e.invalid'
    says 'to send'
    says 'layout nrrp'
}

@test "a node that dominates surrounds the others, and each layout can be forced" {
    cluster . a:700,100,100 b:50,50
    gives '.layout == "corner" and (.nodes[0].rectangles | length) == 2 and (.parts[0].rectangles | length) == 2 and
        ([.parts[:3][].time] | max / min < 1.02) and
        (.compare.layouts | map(.layout) == ["columns", "corner", "nrrp"] and .[1].bytes < 0.7 * .[0].bytes)' \
        -o n=10000 --compare
    grep -qx '# layout: corner' partition.dist
    for layout in columns corner nrrp; do
        gives ".layout == \"$layout\" and .time < 2.05" -o n=10000 --layout "$layout"
        "$EVENER" plot layout >out.svg
        [[ $(grep -c "class='border'" out.svg) == 2 ]]
    done
    gives '[.parts[].d] == [2000, 2000, 2000, 2000, 2000] and (.nodes[1].share - 0.4 | fabs) < 0.001' \
        -o n=10000 -a even --layout nrrp
}

@test "a slow link gets less, and one that would slow the job nothing" {
    cluster . a:100 b:100 c:100:1e8
    gives '.nodes[2] | .share > 0.05 and .share < 0.3 and .time >= .bytes_received / 1e8' -o n=10000
    cluster . a:100 b:100 c:100:1e6
    gives '.nodes[2].share == 0 and .time < 10.1 and (.note | test("idle: 1 of 3"))' -o n=10000
    gives '.time > 100' -o n=10000 -a even
    gives '.time < 6.8' -o n=10000 --bandwidth 10
    gives '[.nodes[].share] | max == 1' -o n=10000 --bandwidth 0.0001
}

@test "nodes that together save under 3% stay idle, and those that help a dominant one plan to be early" {
    cluster . gpu:10000 a:100 b:150
    gives '[.nodes[].share] == [1, 0, 0] and .bytes == 0' -o n=30000
    cluster . gpu:10000 a:500 b:500
    gives '.time < 0.93 * 5.4 and .nodes[1].time < 0.9 * .time' -o n=30000
}

@test "no plan is slower than the fastest node alone, or fails to tile the matrix" {
    local seed node hosts
    for seed in {1..25}; do
        RANDOM=$seed hosts=()
        for ((node = 0; node < 2 + seed % 6; node++)); do
            hosts+=("h$node:$((1 << RANDOM % 12)),$((1 + RANDOM % 50)):1e$((5 + RANDOM % 6))")
        done
        cluster . "${hosts[@]}"
        gives '.time <= (.compare.alone | min) * 1.021' -o n=$((1 << seed % 15)) --compare || { echo "$seed"; false; }
        "$EVENER" plot layout >out.svg
    done
}

@test "what if: imagined nodes beside their CPUs alone, and no files" {
    cluster runs/models-001 big:1000,50:0 small:50:0
    cluster other only:200
    run -0 "$PARTITIONER" -o n=20000 --nodes 4:runs:big --nodes 12:other
    says 'CPUs only'
    says 'like big.invalid'
    says 'links that were not measured'
    gives '(.nodes | length) == 16 and (.parts | length) == 20 and (.time * 6600 / 16000 - 1 | fabs) < 0.03 and
        (.cpus_only * 2600 / 16000 - 1 | fabs) < 0.03' -o n=20000 --nodes 4:runs:big --nodes 12:other --bandwidth 100
    gives '.cpus_only == null and (.nodes | length) == 3' -o n=20000 --nodes 3:other/200.model
    gives '(.nodes | length) == 2' -o n=20000 --layout nrrp runs/models-001
    [[ $(ls) == $'json\nother\nruns' ]]

    while IFS='|' read -r words message; do
        read -ra words <<<"$words"
        run "$PARTITIONER" "${words[@]}"
        refused "$message"
    done <<'END'
-o n=100 --nodes 2:runs|differ; name the one to copy
-o n=100 --nodes 2:runs:none|no model from none
-o n=100 --nodes 2:missing|missing
-o n=100 --nodes other|COUNT:PATH
-o n=100 --nodes 0:other|count of --nodes is '0'
-o n=100 --nodes 2:other -f runs|does not go with
-o n=100 -f runs --bandwidth 10Gb|10Gb
-o n=100 -f runs --bandwidth 0|GB/s
-o n=100 -f runs --layout spiral|columns, corner or nrrp
-D100 -f runs --layout nrrp|are for a matrix
-o n=100000 --nodes 2:other|do not fit in memory
END
}

@test "a layout with too large a hole is used only when named" {
    cluster . a:800:2e8 b:200:2e8
    gives '.layout == "columns"' -o n=40000
    gives '.nodes[0].rectangles | length == 2' -o n=40000 --layout corner
}

@test "a node of few cores pays for copying its messages" {
    cluster . a:100 b:100
    gives '.time < 10.1' -o n=10000
    echo '# threads: 1' >>100.model
    # Each sends and receives 400 MB, at 4 GB a second.
    gives '.time - 10.2 | fabs < 0.02' -o n=10000
}

@test "thousands of like hosts get one warning, and ranks that tile the matrix" {
    cluster . a:30,10,10 b:20,5
    seq -f h%g.invalid 3001 >machinefile
    for layout in columns nrrp; do
        "$PARTITIONER" -o n=200000 -m machinefile --like a --layout $layout -p plan.dist >table 2>warnings
        [[ $(<warnings) == *": 3001 hosts, the first of them h1.invalid, are taken to have "*" of a.invalid" ]]
        [[ $(wc -l <warnings) == 1 && $(wc -l <rankfile) == 9003 ]]
        [[ $(grep -c '^-host h[0-9]*.invalid:3 -np 3 mxm -p plan.dist$' appfile_mxm) == 3001 ]]
        # Each rank's area follows its speed, and the hosts have 150050 GFLOP/s together.
        awk '$2 ~ /^h[0-9]/ { area[$1] += $7 * $8 } END {
            for (rank in area) {
                part = area[rank] / 4e10 * 150050 / (rank % 3 == 0 ? 30 : 10)
                good += part > 0.95 && part < 1.05
            }
            exit good != 9003 }' plan.dist
        # -p replaces only a distribution that can be read, which one with gaps or overlaps cannot.
        "$PARTITIONER" -o n=1000 -p plan.dist >table
    done
}
