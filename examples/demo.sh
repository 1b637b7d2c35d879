#!/bin/bash
# Usage: demo.sh BUILD-DIRECTORY
# Starts hang.c as an ordinary program, and shows what ompstack says of it.
set -euo pipefail

ompstack=$(realpath "$1")/ompstack
scratch=$(mktemp -d)
pid=
trap '[ -z "$pid" ] || kill "$pid"; rm -r "$scratch"' EXIT
cd "$(dirname "$0")"

echo "$ gcc -g -fopenmp examples/hang.c examples/allow_ptrace.c -o hang"
gcc -g -fopenmp hang.c allow_ptrace.c -o "$scratch/hang"
echo "$ ./hang &"
exec 3< <(exec "$scratch/hang")
pid=$!
read -r _ <&3

# It says READY just before it hangs.  Status 3 is the verdict asked for, and 2 is no report.
deadline=$((SECONDS + 30))
status=0
while [ $status -lt 2 ] && [ $SECONDS -lt $deadline ]; do
    sleep 0.2
    "$ompstack" --fail-on deadlock "$pid" >"$scratch/report" && status=0 || status=$?
done
echo "$ ompstack $pid"
cat "$scratch/report"
[ $status = 3 ]
