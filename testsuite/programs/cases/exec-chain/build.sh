#!/bin/sh
set -e
$CC -O2 $FLAGS -c main.c
$CC -O2 $FLAGS -o prog main.o
# Stands for an installed program, so it is built without $FLAGS.
$CC -O2 -o plain plain.c
