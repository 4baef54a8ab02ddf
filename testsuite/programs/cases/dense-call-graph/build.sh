#!/bin/sh
set -e
$CC -O1 $FLAGS -c main.c
$CC -O1 $FLAGS -o prog main.o
