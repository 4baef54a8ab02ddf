#!/bin/sh
set -e
HARDEN='-O2 -g -Wall -Werror -fomit-frame-pointer -fPIE -fno-plt -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2'
# The same source built in two directories must give the same bytes.
for dir in one two; do
    mkdir -p $dir
    cp main.c $dir
    (
        cd $dir
        $CC $HARDEN -ffile-prefix-map="$PWD"=. $FLAGS -c main.c
        $CC $HARDEN $FLAGS -pie -Wl,-z,relro,-z,now,-z,noexecstack,-z,text,--as-needed,--fatal-warnings -o prog main.o
    )
done
cmp one/prog two/prog
cp one/prog prog
