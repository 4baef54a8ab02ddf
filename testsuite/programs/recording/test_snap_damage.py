"""Snapshot logs that are torn, damaged or made to mislead."""
import json
import random
import struct

from harness import Report
from snap_logs import MARKER, PREFIX, SnapTest, names, record, sealed, snapshot

RECORDS = [names(b"f"), snapshot(1, 0, {1: 10}), snapshot(2, 1, {1: 30}, [(1, 0, 50, 50)]), snapshot(3, 2, {1: 70})]


class Damage(SnapTest):
    def read(self, contents):
        (self.folder / "log").write_bytes(contents)
        return self.logged("--by", "snapshot", warnings=True)

    def calls_by_snapshot(self, report):
        return {group["snapshot"]: group["calls"] for group in report.data["groups"]}

    def test_cut_at_every_length(self):
        start, last = PREFIX + b"".join(RECORDS[:2]), RECORDS[2]
        for length in range(len(start)):
            (self.folder / "log").write_bytes(start[:length])
            self.assertRegex(self.refusal("report", "-i", "log"), "log: .*(empty|cut off|no whole snapshot)")
        for length in range(len(last)):
            for later, calls in ((b"", {1: 10}), (RECORDS[3], {1: 10, 3: 60})):
                report = self.read(start + last[:length] + later)
                self.assertEqual(self.calls_by_snapshot(report), calls)
                self.assertEqual(["torn" in text for text in report.warnings], [True] if length else [])

    def test_appending_after_every_length(self):
        self.write("tiny.c", "int main(void) { return 0; }")
        self.build("tiny.c")
        self.run_program(env={"ARCTALLY_SIGNAL": "none"})
        self.snap()
        whole = (self.folder / "log").read_bytes()
        for length in range(len(whole)):
            (self.folder / "log").write_bytes(whole[:length])
            self.snap()
            self.assertEqual((self.folder / "log").read_bytes()[:length], whole[:length])
            report = self.logged(warnings=True)
            self.assertEqual((report.calls["main"], report.data["to"]), (1, 1))

    def test_every_byte_of_a_record_is_checked(self):
        for at in range(len(RECORDS[2])):
            damaged = bytearray(RECORDS[2])
            damaged[at] ^= 1 << at % 8
            report = self.read(PREFIX + b"".join([*RECORDS[:2], damaged, RECORDS[3]]))
            self.assertEqual((self.calls_by_snapshot(report), len(report.warnings)), ({1: 10, 3: 60}, 1))
        self.assertIn("snapshot 2 is damaged", self.refusal("report", "-i", "log", "--from", 2))

    def test_lost_names_lose_no_count(self):
        report = self.read(PREFIX + RECORDS[0][:-1] + RECORDS[1])
        self.assertEqual([(row["name"], row["calls"]) for row in report.data["functions"]][0],
                         ("<unnamed 0000000000000001>", 10))
        self.assertEqual(self.read(PREFIX + RECORDS[1] + RECORDS[0]).calls["f"], 10)

    def test_false_fields_under_a_true_checksum(self):
        chance = random.Random(1)
        for _ in range(150):
            records = list(RECORDS)
            victim = chance.randrange(len(records))
            body = bytearray(records[victim][16:])
            struct.pack_into("<I", body, chance.randrange(0, len(body), 4), chance.choice([0, 1, 200, 2**31, 2**32 - 1]))
            records[victim] = sealed(body)
            self.write_log(*records)
            kind = chance.choice(["function", "file", "cpu", "snapshot"])
            report = Report(json.loads(self.arctally("report", "-i", "log", "--json", "--by", kind).stdout))
            self.assertGreaterEqual(sum(report.calls.counted().values()), 10)
            self.assertIn('id="data"', self.arctally("export", "-i", "log", "-f", "html").stdout)

    def test_false_starts_and_repeats(self):
        false_start = MARKER + bytes(8) + PREFIX + struct.pack("<QQ", 200000, 0)
        report = self.read(PREFIX + false_start * 20000 + b"".join(RECORDS) * 2)
        self.assertEqual(self.calls_by_snapshot(report), {1: 10, 2: 20, 3: 40})

    def test_later_versions(self):
        self.assertEqual(self.read(PREFIX + record((999, "<Q", [(1,)])) + b"".join(RECORDS)).warnings, [])
        newer = b"ARCTALLY" + struct.pack("<II", 99, 6) + b"".join(RECORDS)
        (self.folder / "log").write_bytes(newer)
        for words in ("report -i log", "snap log"):
            self.assertIn("version 99, newer", self.refusal(*words.split()))
        self.assertEqual((self.folder / "log").read_bytes(), newer)
