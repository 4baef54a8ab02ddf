#!/bin/sh
set -e
$CC -O2 -pthread $FLAGS -c main.c
$CC -O2 -pthread $FLAGS -o prog main.o
