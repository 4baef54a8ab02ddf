"""Builds programs in blocks mode, and reads their instructions and line counts."""
import json
import re

from harness import Figures, short_name
from servant import ServantTest

BLOCKS = "-fplugin-arg-arctally-mode=blocks"


class BlocksTest(ServantTest):
    def instructions(self, *arguments, **options):
        counts = Figures()
        for row in self.report(*arguments, **options).data["functions"]:
            if row["instructions"]:
                counts.add(short_name(row["name"]), row["instructions"])
        return counts

    def executions(self, file, *arguments, **options):
        """By line number."""
        counts = Figures()
        for group in self.report("--by", "line", *arguments, **options).data["groups"]:
            if group["file"].endswith(file) and group["executions"]:
                counts.add(group["line"], group["executions"])
        return counts

    def assert_marked_lines(self, source, *arguments, **options):
        """A line that ends in `// runs N` ran that often."""
        expected = {number: int(found[1]) for number, line in enumerate(source.read_text().splitlines(), 1)
                    if (found := re.search(r"// runs (\d+)$", line))}
        self.assertTrue(expected)
        counts = self.executions(source.name, *arguments, **options)
        self.assertEqual({number: counts.get(number, 0) for number in expected}, expected)

    def json_of(self, *arguments, **options):
        return json.loads(self.arctally(*arguments, "--json", **options).stdout)
