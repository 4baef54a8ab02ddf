#!/bin/sh
ulimit -s 8192 2>/dev/null
exec $EMULATOR ./prog
