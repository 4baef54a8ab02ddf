#!/bin/sh
set -e
$CC -O2 -fPIC $FLAGS -c module.c
$CC -O2 -shared $FLAGS -o module0.so module.o
i=1
while [ $i -lt 250 ]; do
    cp module0.so module$i.so
    i=$((i + 1))
done
# Stands for an installed interpreter, so it is built without $FLAGS.
$CC -O2 -pthread -o prog main.c -ldl
