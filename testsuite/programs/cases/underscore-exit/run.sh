#!/bin/sh
$EMULATOR ./prog
[ $? -eq 7 ]
