#!/bin/sh
set -e
$CC -O2 $FLAGS -c main.c
$CC -O2 -static $FLAGS -o prog main.o
