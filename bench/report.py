"""Write results as JSON, as a Markdown table and as an SVG chart.

python3 -m bench.report FOLDER RESULTS.json... joins the results of several
runs; for a row that they share, the last file wins.
"""

import json
import math
import sys
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Literal

HEADER = "| Row | Work | pg_starload | Against | | Ratio | Target | |\n|---|---|--:|---|--:|--:|--:|---|"


@dataclass(frozen=True)
class Result:
    name: str
    kind: Literal["speed", "small", "wal", "growth", "memory"]
    work: str
    ours: float
    against: str
    theirs: float
    target: float
    met: bool

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.kind == "growth" else self.theirs / self.ours

    def amount(self, value: float) -> str:
        if self.kind in ("wal", "memory"):
            return f"{value / 2**20:.1f} MB"
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.1f} ms"

    def line(self) -> str:
        target = {
            "small": "0.67× or 2 ms",
            "growth": f"at most {self.target:g}×",
        }.get(self.kind, f"{self.target:g}×")
        cells = [self.name + (" (WAL)" if self.kind == "wal" else ""), self.work, self.amount(self.ours),
                 self.against, self.amount(self.theirs), f"{self.ratio:.2f}×", target,
                 "met" if self.met else "MISSED"]
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def table(results: list[Result]) -> str:
    return "\n".join([HEADER, *(result.line() for result in results)])


def chart(results: list[Result]) -> str:
    """A bar for each speed ratio, on a logarithmic axis, with a tick at its target."""
    bars = [result for result in results if result.kind == "speed"]
    ends = [1.0, 2.0, *(bar.ratio for bar in bars), *(bar.target for bar in bars)]
    powers = range(math.floor(math.log2(min(ends))), math.ceil(math.log2(max(ends))) + 1)
    top, pitch = 56, 36
    bottom = top + pitch * len(bars)

    def x(ratio: float) -> int:
        return round(460 + 370 * (math.log2(ratio) - powers[0]) / (len(powers) - 1))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 32}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="24" font-weight="bold" font-size="15">Times as fast as the best rival</text>',
        '<text x="12" y="42" fill="#555">A black tick marks the target; an orange bar falls short of it.</text>',
    ]
    for power in powers:
        at = x(2.0**power)
        parts.append(f'<line x1="{at}" x2="{at}" y1="{top}" y2="{bottom}" stroke="#ddd"/>'
                     f'<text x="{at}" y="{bottom + 18}" text-anchor="middle">{2.0**power:g}×</text>')
    for index, bar in enumerate(bars):
        y = top + pitch * index
        left, right = sorted((x(1), x(bar.ratio)))
        parts.append(
            f'<text x="12" y="{y + 13}">{escape(bar.work)}</text>'
            f'<text x="12" y="{y + 27}" fill="#555" font-size="11">against {escape(bar.against)}</text>'
            f'<rect x="{left}" y="{y + 4}" width="{right - left}" height="16"'
            f' fill="{"#5b93c5" if bar.met else "#e08a2e"}"/>'
            f'<rect x="{x(bar.target) - 1}" y="{y + 2}" width="2" height="20"/>'
            f'<text x="448" y="{y + 16}" text-anchor="end" font-weight="bold">{bar.ratio:.1f}×</text>')
    return "\n".join([*parts, "</svg>\n"])


def write(folder: Path, conditions: str, results: list[Result]) -> None:
    record = {"conditions": conditions, "results": [asdict(result) for result in results]}
    (folder / "results.json").write_text(json.dumps(record, indent=1) + "\n")
    (folder / "results.md").write_text(f"{conditions}\n\n{table(results)}\n")
    (folder / "performance.svg").write_text(chart(results))


def read(file: Path) -> tuple[str, list[Result]]:
    record = json.loads(file.read_text())
    return record["conditions"], [Result(**fields) for fields in record["results"]]


def join(folder: str, *files: str) -> None:
    records = [read(Path(file)) for file in files]
    by_name: dict[str, list[Result]] = {}
    for _, results in records:
        by_name |= {one.name: [other for other in results if other.name == one.name] for one in results}
    conditions = "\n".join(dict.fromkeys(conditions for conditions, _ in records))
    write(Path(folder), conditions, [result for results in by_name.values() for result in results])


if __name__ == "__main__":
    join(*sys.argv[1:])
