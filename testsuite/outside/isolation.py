"""Runs a script in namespaces of its own, with loopback as its only network."""
import os
import pathlib
import subprocess

NAMESPACES = ["--pid", "--fork", "--kill-child", "--mount", "--mount-proc", "--net", "--ipc", "--uts"]
# Process 1 ignores signals, so it stays a shell. When it ends, the kernel ends whatever is left.
# A shell's background jobs inherit ignored signals, which the suites don't expect.
INIT = """
PATH=$PATH:/usr/sbin:/sbin ip link set lo up
mount -t tmpfs tmpfs /dev/shm
eval "$1"
shift
env --default-signal "$@" >stdout 2>stderr || exit
"""


def run_isolated(script: str, mounts: str, folder: pathlib.Path, environment: dict[str, str], seconds: int) -> int | None:
    """The status, or None after too long. The script's output goes to the folder's stdout and stderr."""
    # Anyone but root sets up as root of a user namespace, and then becomes that user again.
    become_root = ["--map-root-user"] if os.geteuid() else []
    become_user = ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"] if os.geteuid() else []
    command = ["unshare", *become_root, *NAMESPACES, "sh", "-ec", INIT, "init", mounts, *become_user, "sh", "-ec", script]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=seconds, start_new_session=True)
    except subprocess.TimeoutExpired:
        return None
    if not (folder / "stdout").exists():
        raise OSError(f"can't set up the namespaces: {done.stderr}")
    return done.returncode
