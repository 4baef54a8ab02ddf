#!/bin/sh
set -e
$CC -O2 $FLAGS -c main.c
$CC -O2 $FLAGS -o prog main.o
