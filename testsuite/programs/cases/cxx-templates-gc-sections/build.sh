#!/bin/sh
set -e
for name in main other; do
    $CXX -O2 -fno-devirtualize -ffunction-sections -fdata-sections $FLAGS -c $name.cc
done
$CXX -O2 $FLAGS -Wl,--gc-sections -o prog main.o other.o
