#!/bin/sh
$EMULATOR ./prog
[ $? -eq 143 ]
