"""What each suite gives to the runner."""
import dataclasses
import pathlib
from collections.abc import Callable

from builds import Build


@dataclasses.dataclass(frozen=True)
class Test:
    name: str
    built: Callable[[Build], pathlib.Path]  # builds the program, or raises BuildError
    recipe: object  # all that decides what is built
    # It runs in an empty folder, with $PROGRAM, and with the plain build of that in $PLAIN_PROGRAM.
    # It passes with status 0.
    script: str
    mounts: str = ""  # a script that runs before, with the right to mount
    must_build: bool = True  # else it is skipped if the plain build fails
    is_static: bool = False
    is_output_compared: bool = False
    is_sandboxed: bool = False  # so that its time may go unsampled
    calls: dict[str, int] = dataclasses.field(default_factory=dict)  # known from the program's source and input
    left_out: str = ""  # why it is never run
