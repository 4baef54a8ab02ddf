#!/bin/sh
set -e
for name in main left right; do
    $CC -O2 -flto $FLAGS -c $name.c
done
$CC -O2 -flto $FLAGS -o prog main.o left.o right.o
