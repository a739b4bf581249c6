load common

# A Python expression is true of the well-formed picture in out.svg. `texts` holds its words, and `each(TAG, CLASS)`
# gives its elements.
shows() {
    python3 - "$1" <<'END'
import sys, xml.etree.ElementTree as tree
nodes = list(tree.parse("out.svg").iter())
def each(tag, name): return [n for n in nodes if n.tag.endswith("}" + tag) and name in n.get("class", "").split()]
def number(node, name): return float(node.get(name))
texts = [n.text for n in nodes if n.tag.endswith("}text")]
assert not any(word in value for n in nodes for value in n.attrib.values() for word in ("nan", "inf"))
assert eval(sys.argv[1]), texts
END
}

two_models() {
    printf 'd time\n10 1\n100 10\n' >slow.model
    printf 'd time interval\n10 0.25 0.05\n100 2.5 0.1\n' >fast.model
}

@test "speed: rings stand at the shares and speeds" {
    two_models
    "$PARTITIONER" -D 100 -p shares.dist slow.model fast.model
    "$EVENER" plot speed slow.model fast.model -p shares.dist -o out.svg
    shows "{'slow.model', 'fast.model', '20% in 2 s', '80% in 2 s', 'units per second'} <= set(texts)"
    shows "len(each('path', 'bar')) == 2 and len(each('circle', 'fill')) == 4"
    # Both the share and the speed are 4 times as large. The axes meet at (84, 484).
    shows "(lambda a, b: abs((number(b, 'cx') - 84) / (number(a, 'cx') - 84) - 4) < 0.01 and
            abs((484 - number(b, 'cy')) / (484 - number(a, 'cy')) - 4) < 0.01)(*each('circle', 'ring'))"

    run "$EVENER" plot speed slow.model -p shares.dist
    refused "shares.dist has 2 ranks"
}

@test "speed: a builder run, a single point, and more kinds than colours" {
    mpi -np 2 "$BUILDER" -l jacobi -o n=64,backend=cpu,threads=1 -U 64 -s 2 -R 3 --exact-sizes
    "$PARTITIONER" -D 64
    "$EVENER" plot speed -p partition.dist >out.svg
    shows "'GFLOP/s' in texts and len(each('circle', 'ring')) == 2"

    mkdir many
    for i in $(seq 12); do printf 'd time\n5 %s\n' "$i" >"many/m$i.model"; done
    "$EVENER" plot speed many >out.svg
    shows "[t for t in texts if 'model' in t or t == 'Others'] == [f'm{i}.model' for i in range(1, 8)] + ['Others']"
}

@test "users' text stays text" {
    printf 'd time\n1 1\n' >$'<b>&\xff\x01.model'
    "$EVENER" plot speed ./*.model --title '</text><script>é & %s' >out.svg
    shows "texts[0] == '</text><script>é & %s' and '<b>&??.model' in texts"
}

@test "layout: areas follow the shares, and a narrow column is enlarged" {
    two_models
    "$PARTITIONER" -o N=100,k=10 slow.model fast.model -p partition.dist
    "$EVENER" plot layout >out.svg
    shows "sorted(round(number(r, 'width') * number(r, 'height') / 2500) for r in each('rect', 'edged')) == [20, 80]"

    {
        printf '# D: 10000\n# k: 47\n# side: 4700\nrank host d time x y w h device\n0 a 9906 1 0 0 4653 4700 -\n'
        for rank in $(seq 47); do echo "$rank b 2 1 4653 $((rank * 100 - 100)) 47 100 -"; done
    } >narrow.dist
    "$EVENER" plot layout narrow.dist >out.svg
    shows "{'rank 0', '47 ranks: 1% in 1 s'} | {str(rank) for rank in range(1, 48)} <= set(texts)"

    "$PARTITIONER" -D 100 slow.model -p partition.dist
    run "$EVENER" plot layout
    refused "no layout"
}

@test "timeline: a real trace, and one with many events" {
    python3 - >trace.json <<'END'
import json
events = [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "0: <GPU>"}}]
events += [{"ph": "X", "cat": "upload", "pid": 0, "tid": 0, "ts": 5000 + 10 * i, "dur": 4} for i in range(20000)]
events += [{"ph": "X", "cat": "multiply", "pid": 1, "tid": 1, "ts": 105000, "dur": 100000}]
print(json.dumps({"traceEvents": events[::-1]}))
END
    "$EVENER" plot timeline trace.json >out.svg
    shows "{'0: <GPU>', 'rank 1', '40%', '50%', '20001 operations in 200 ms'} <= set(texts) and len(nodes) < 1000"

    mpi -np 1 "$BUILDER" -l mxm -o "k=32,backend=${GPU_BACKEND:-simulated},g=0" -U 16 -s 2 -R 3 --exact-sizes
    "$PARTITIONER" -o N=4
    mpi -np 1 "$MXM" -k 32 -o "backend=${GPU_BACKEND:-simulated},g=0" --trace trace.json
    "$EVENER" plot timeline trace.json >out.svg
    shows "all(len(each('rect', colour)) > 1 for colour in ('c0', 'c1', 'c2'))"
}

@test "bad input is named, and the earlier picture stays" {
    echo '<svg earlier' >out.svg
    refuses() {
        printf '%b' "$2" >trace.json
        run "$EVENER" plot timeline trace.json -o out.svg
        refused "$1"
    }
    refuses "trace.json:2" '{"traceEvents":\n[oops'
    refuses "no timed events" '{}'
    refuses "event 1 needs" '[{"ph": "X", "pid": 0, "tid": 0, "ts": 0, "dur": -1}]'
    run "$EVENER" plot speed missing.model -o out.svg
    refused "missing.model"
    run "$EVENER" plot pie
    refused "choose speed, layout or timeline"
    [ "$(cat out.svg)" = '<svg earlier' ]
}

@test "a picture replaces a picture, and nothing else" {
    cp "$SOURCE/tests/data/version1.model" a.model
    run "$EVENER" plot speed a.model -o a.model
    refused "a.model exists and is not a picture"
    cmp a.model "$SOURCE/tests/data/version1.model"
    touch out.svg
    "$EVENER" plot speed a.model -o out.svg
    "$EVENER" plot speed a.model -o out.svg --title again
    shows "texts[0] == 'again'"
}
