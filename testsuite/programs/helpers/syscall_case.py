"""What the tests of system calls share, and their file's layout as docs/syscalls.md gives it."""
import struct

from harness import ProgramTest

STRINGS, NAMES, COUNTS = 1, 32, 33


def syscall_file(names, counts):
    """`names` maps numbers to names, or is None. A count is (number, symbol, calls, errors)."""
    strings = bytearray(b"\0")

    def offset(text):
        strings.extend(text.encode() + b"\0")
        return len(strings) - len(text.encode()) - 1

    tables = [(COUNTS, 48, b"".join(struct.pack("<4I4Q", number, 0, offset(symbol), offset("app"), 0, calls, errors, 1000)
                                    for number, symbol, calls, errors in counts))]
    if names is not None:
        tables.append((NAMES, 8, b"".join(struct.pack("<II", number, offset(name)) for number, name in names.items())))
    tables.append((STRINGS, 1, bytes(strings)))
    entries, body, start = b"", b"", 32 + 24 * len(tables)
    for kind, size, records in tables:
        entries += struct.pack("<IIQQ", kind, size, start + len(body), len(records) // size)
        body += records
    return struct.pack("<8sIIQQ", b"ARCTALLY", 1, 5, start + len(body), len(tables)) + entries + body


class SyscallCase(ProgramTest):
    def write_profile(self, name, contents):
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        (folder / "arctally.header").write_bytes(struct.pack("<8sII", b"ARCTALLY", 1, 1))
        (folder / "0123456789abcdef.syscalls").write_bytes(contents)

    def syscalls(self, *arguments, **options):
        rows = self.report(*arguments, **options).data["syscalls"]
        self.assertEqual(len({row["name"] for row in rows}), len(rows))
        return {row["name"]: (row["calls"], row["errors"]) for row in rows}
