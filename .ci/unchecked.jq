# Reads shfmt's syntax tree of a script, and names each `a && b` and `! a` whose failure errexit would let pass.

def leaves_early:
    .Cmd.Args // [] | map(.Parts[0].Value) | IN(["break"], ["continue"], ["return"], ["return", "0"], ["exit"]);

# Operators are numbers in the tree, so they are read from the text.
def operator: .OpPos.Offset as $at | $text[$at:$at + 2];

# $used: something looks at this node's status.
def unchecked($used):
    def block($last): (.[:-1][] | unchecked(false)), (.[-1] // empty | unchecked($last));
    def branches: (.Cond // [] | block(true)), (.Then // [] | block($used)), (.Else // empty | branches);
    if type == "array" then .[] | unchecked(false)
    elif type != "object" then empty
    elif has("Cmd") then
        (select($used | not)
            | select(.Negated or (.Cmd | .Type == "BinaryCmd" and operator == "&&" and (.Y | leaves_early | not)))
            | .Pos.Line),
        (.Cmd | unchecked($used))
    elif .Type == "BinaryCmd" then (.X | unchecked(true)), (.Y | unchecked($used))
    elif .Type == "FuncDecl" then .Body | unchecked(true)
    elif .Type == "Block" then .Stmts // [] | block($used)
    elif .Type == "Subshell" or .Type == "CmdSubst" then .Stmts // [] | block(true)
    elif .Type == "IfClause" then branches
    elif .Type == "WhileClause" then (.Cond | block(true)), (.Do | block(false))
    else .[] | unchecked(false)
    end;

[unchecked(false)] | unique[] | "\($file):\(.): errexit ignores a failure after ! or before &&; write one command a line, or run !"
