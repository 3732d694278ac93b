# Prints the tests that quick.txt, the first file, chooses from the names in the second.

FNR == NR {
    if ($1 == "+" || $1 == "-") {
        sign[++rules] = $1
        prefix[rules] = $2
    } else if (NF && $1 !~ /^#/) {
        fail("line " FNR " must begin with +, - or #")
    }
    next
}

{
    for (rule = 1; rule <= rules; rule++) {
        if (index($0, prefix[rule]) == 1) {
            used[rule] = 1
            if (sign[rule] == "+") print
            next
        }
    }
    file = $0
    sub(/::[^:]*(::sqlite)?$/, "", file)
    if ($0 !~ /::(postgres|mysql)$/ && !taken[file]++) print
}

END {
    for (rule = 1; rule <= rules; rule++) {
        if (!used[rule]) fail("no test begins with " prefix[rule])
    }
    exit failed
}

function fail(why) {
    print "tests/quick.txt: " why >"/dev/stderr"
    failed = 1
}
