"""A program to take snapshots of, and logs made without the product, as docs/snapshots.md lays them out."""
import json
import struct
import subprocess

from harness import EMULATOR, ProgramTest

PREFIX = b"ARCTALLY" + struct.pack("<II", 1, 6)
MARKER = b"\xf5LOG\0\0R\x9e"
SECOND = 10**9
NEW_YEAR = 1767225600 * SECOND  # 2026-01-01T00:00:00Z


def sealed(body):
    checksum = 0xcbf29ce484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001b3 % 2**64
    return MARKER + struct.pack("<Q", checksum) + body


def record(*tables):
    """Each table is (type, the struct format of a row, rows)."""
    start, entries, contents = 32 + 24 * len(tables), b"", b""
    for kind, layout, rows in tables:
        entries += struct.pack("<IIQQ", kind, struct.calcsize(layout), start + len(contents), len(rows))
        contents += b"".join(struct.pack(layout, *row) for row in rows)
        contents += bytes(-len(contents) % 8)
    return sealed(PREFIX + struct.pack("<QQ", start + len(contents), len(tables)) + entries + contents)


def names(*symbols):
    """Instrumented functions of `prog`, with the keys 1, 2 and so on."""
    strings, rows = b"\0prog\0", []
    for key, symbol in enumerate(symbols, 1):
        rows.append((key, len(strings), 1, 0, 0, 1, 0))
        strings += symbol + b"\0"
    return record((1, "B", [(byte,) for byte in strings]), (65, "<Q6I", rows))


def snapshot(number, seconds, calls, times=(), epoch=1):
    """`calls` is by key. Each of `times` is (key, CPU, self ms, total ms), sampled every 10 ms."""
    rows = [(key, cpu + 1, key, own * 10**6, own // 10, total * 10**6, total // 10) for key, cpu, own, total in times]
    return record((66, "<5Q", [(number, NEW_YEAR + int(seconds * SECOND), epoch, 1, 1)]),
                  (67, "<3Q", [(key, key, count) for key, count in calls.items()]), (68, "<7Q", rows))


def retime(log, gaps):
    """Puts each snapshot after the first so many seconds after the one before, however busy the machine was."""
    prefix, *records = log.read_bytes().split(MARKER)
    bodies, gaps, time = [bytearray(record[8:]) for record in records], iter(gaps), None
    for body in bodies:
        for kind, _, offset, count in struct.iter_unpack("<IIQQ", body[32:32 + 24 * struct.unpack_from("<Q", body, 24)[0]]):
            if kind == 66 and count:
                time = time + int(next(gaps) * SECOND) if time else struct.unpack_from("<Q", body, offset + 8)[0]
                struct.pack_into("<Q", body, offset + 8, time)
    log.write_bytes(prefix + b"".join(map(sealed, bodies)))


class SnapTest(ProgramTest):
    def serve(self, *flags, **options):
        self.build("snap_server.c", *flags)
        self.server = self.start(*EMULATOR, "./prog", stdin=subprocess.PIPE, **options)
        self.order("work 0")

    def order(self, line):
        print(line, file=self.server.stdin, flush=True)
        self.assertEqual(self.server.stdout.readline(), "done\n")

    def stop_server(self):
        self.server.stdin.close()
        self.assertEqual(self.server.wait(60), 0)

    def snap(self, *options, **keywords):
        return self.arctally("snap", *options, "log", **keywords)

    def write_log(self, *records):
        (self.folder / "log").write_bytes(PREFIX + b"".join(records))

    def logged(self, *options, **keywords):
        return self.report("-i", "log", *options, **keywords)

    def groups(self, kind, *options):
        return json.loads(self.arctally("report", "--json", "-i", "log", "--by", kind, *options).stdout)["groups"]

    def refusal(self, *arguments, status=1):
        result = self.arctally(*arguments, status=status)
        self.assertEqual(result.stdout, "")
        if status == 1:
            self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        return result.stderr
