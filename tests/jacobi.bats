load common

JACOBI=$BUILD/routines/jacobi/jacobi
GPU=backend=${GPU_BACKEND:-simulated},g=0
# Throttled ranks take 30 and 10 ms for 300 rows, so these tests do not depend on the machine's speed.
SLOW=n=600,backend=cpu,threads=1,throttle=0.012
FAST=n=600,backend=cpu,threads=1,throttle=0.036

# A Python expression on the JSON `r` that the last `run` printed is true.
holds() {
    [ "$status" -eq 0 ]
    python3 -c "import json, sys; r = json.loads(sys.argv[1]); rows = [i['rows'] for i in r['iterations']]
assert r['check'] == 'pass' and ($1), (r['check'], rows)" "$output"
}

@test "the answer is right to rounding, with rows that do not divide evenly" {
    run --separate-stderr mpi -np 3 "$JACOBI" -o n=101,backend=cpu -i 400 --json
    holds "r['error'] < 1e-12 and all(sum(i) == 101 for i in rows)"
}

@test "more ranks than rows" {
    run -0 mpi -np 3 "$JACOBI" -o n=2,backend=cpu -i 20
    says "Result = PASS"
}

@test "rows move to the faster rank, and back when it slows" {
    run --separate-stderr mpi -np 1 "$JACOBI" -o "$SLOW" -i 40 --json : -np 1 "$JACOBI" -o "$FAST" --slow-from 21
    holds "rows[0] == [300, 300] and rows[19][1] > 400 and 310 < sorted(rows[23:])[8][1] < rows[19][1] - 30"
}

@test "a slowed rank is labelled, and --static keeps the shares" {
    run -0 mpi -np 1 "$JACOBI" -o "$SLOW" -i 5 --static : -np 1 "$JACOBI" -o "$FAST" --slow-from 2
    says "slowed to half on purpose from iteration 2"
    says "for 0 moves"
}

@test "partial models choose the first shares" {
    run --separate-stderr mpi -np 1 "$JACOBI" -o "$SLOW" -i 3 --partial --json : -np 1 "$JACOBI" -o "$FAST"
    holds "rows[0][1] > 400 and r['measured_sizes'] >= 2"
}

@test "a GPU gains rows, and streams those past its memory cap" {
    for cap in 64M 1M 25K; do
        run --separate-stderr mpi -np 1 "$JACOBI" -o "$SLOW" -i 12 --json : \
            -np 1 "$JACOBI" -o "n=600,$GPU,mem=$cap,throttle=0.036"
        holds "'$cap' == '25K' or r['moves'] > 0"
    done
    run --separate-stderr mpi -np 2 "$JACOBI" -o "n=300,$GPU,mem=100K" -i 350 --static --json
    holds "r['error'] < 1e-12"
}

@test "builder, partitioner and the generated appfile" {
    library=$BUILD/routines/jacobi/.libs/libjacobi.so
    mpi -np 1 "$BUILDER" -l "$library" -o "$SLOW" -U 600 -s 3 --exact-sizes : \
        -np 1 "$BUILDER" -l jacobi -o "n=600,$GPU,throttle=0.036" -U 600 -s 3 --exact-sizes
    "$PARTITIONER" -l jacobi -D 600
    run -0 mpi -app appfile_jacobi
    says "Result = PASS"
    run --separate-stderr mpi -np 2 "$JACOBI" -o backend=cpu -p partition.dist -i 2 --json
    holds "r['n'] == 600 and rows[0][1] > 400"

    run mpi -np 1 "$JACOBI" -p partition.dist
    refused "partition.dist was made for 2 ranks, and the job has 1"
    run mpi -np 2 "$JACOBI" -p partition.dist -o n=500
    refused "n=500, but partition.dist shares 600 rows"
}

@test "bad input on one rank ends the job" {
    refuses() {
        run mpi -np 1 "$JACOBI" -o n=100,backend=cpu : -np 1 "$JACOBI" "${@:2}"
        refused "rank 1 on" "$1"
    }
    refuses "n=99, but rank 0 has n=100" -o n=99,backend=cpu
    refuses "unknown suboption 'k'" -o k=3
    refuses "missing.dist" -p missing.dist
    refuses "of GPU memory are needed" -o "n=100,$GPU,mem=2K"
    run mpi -np 2 "$JACOBI" -o n=2000000,backend=cpu
    refused "need"
}
