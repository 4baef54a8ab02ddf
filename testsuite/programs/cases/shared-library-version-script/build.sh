#!/bin/sh
set -e
$CC -O2 -fPIC -fvisibility=hidden $FLAGS -c codec.c
$CC -O2 -shared $FLAGS -Wl,-z,defs -Wl,--as-needed -Wl,--version-script=codec.map -o libcodec.so codec.o
$CC -O2 $FLAGS -c main.c
$CC -O2 $FLAGS -Wl,--as-needed -o prog main.o -L. -lcodec -Wl,-rpath,'$ORIGIN'
