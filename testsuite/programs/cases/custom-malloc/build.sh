#!/bin/sh
set -e
$CC -O2 -fno-builtin -pthread $FLAGS -c main.c
$CC -O2 -fno-builtin -pthread $FLAGS -o prog main.o
