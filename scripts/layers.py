"""Fails on a cycle of includes between source files, or on an include against the order of the folders.

A file and its header count as one. Run it from the top of the source tree, or name that."""
import graphlib
import pathlib
import re
import sys

# A folder may use those before it. A file at the top of a tree, "", may use all.
ORDER = {
    "lib": ["layout", "base", "profile", "describe", "store"],
    "runtime": ["arch", "core", "loader", "count", "time", "control", "lifecycle", "meters", "notices", ""],
    "tool": ["util", "distro", "symbols", "input", "model", "findings", "compare", "view", "export", "timeline", "page", "live",
             "record", "observe", "trace", "wake", "build", "package", "rebuild", "cmd"],
}
MOST_SOURCES = 22


def unit_of(path: pathlib.Path) -> str:
    return str(path.with_suffix(""))


def rank_of(path: pathlib.Path) -> int:
    return ORDER[path.parts[0]].index(path.parts[1] if len(path.parts) > 2 else "")


def included_by(top: pathlib.Path, path: pathlib.Path) -> list[pathlib.Path]:
    names = re.findall(r'^#include "(.*)"', (top / path).read_text(), re.M)
    found = [path.parent / name if (top / path.parent / name).exists() else pathlib.Path(name) for name in names]
    return [header for header in found if header.parts[0] in ORDER and (top / header).exists()]


def is_allowed(path: pathlib.Path, header: pathlib.Path) -> bool:
    if header.parts[0] != path.parts[0]:
        return header.parts[0] == "lib"
    return rank_of(header) <= rank_of(path)


def find_faults(top: pathlib.Path) -> list[str]:
    paths = sorted(path.relative_to(top) for tree in ORDER for path in (top / tree).rglob("*.[ch]"))
    uses: dict[str, set[str]] = {}
    faults = []
    for path in paths:
        for header in included_by(top, path):
            if not is_allowed(path, header):
                faults.append(f"{path} includes {header}, against the order of the folders")
            if unit_of(header) != unit_of(path):
                uses.setdefault(unit_of(path), set()).add(unit_of(header))
    for folder in sorted({path.parent for path in paths}):
        if len(list((top / folder).glob("*.c"))) > MOST_SOURCES:
            faults.append(f"{folder} has more than {MOST_SOURCES} C files")
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return faults
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            faults.append("a cycle: " + " -> ".join(cycle))
            uses[cycle[0]].remove(cycle[1])


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(pathlib.Path(*sys.argv[1:]))) or None)
