"""Figures, their targets, and the Markdown that shows them."""

import math
import operator
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

COMPARISONS = {"≥": operator.ge, ">": operator.gt, "≤": operator.le}


@dataclass
class Figure:
    """One value from each round. The median is what is shown and judged."""

    values: Sequence[float]
    unit: str = ""
    target: tuple[str, float] | None = None
    # By default, three significant digits.
    decimals: int | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def passed(self) -> bool:
        return self.target is None or COMPARISONS[self.target[0]](self.median, self.target[1])

    def __str__(self) -> str:
        decimals = self.decimals
        if decimals is None:
            decimals = max(0, 2 - math.floor(math.log10(abs(self.median) or 100)))
        low, median, high = (f"{x:,.{decimals}f}" for x in (min(self.values), self.median, max(self.values)))
        text = median + self.unit + (f" ({low} to {high})" if low != high else "")
        return text.replace("-", "−")

    def goal(self) -> str:
        return f"{self.target[0]} {self.target[1]:,g}{self.unit}".replace("-", "−") if self.target else ""


@dataclass
class Table:
    """A row with a target gets two more columns: the target, and pass or miss."""

    columns: list[str]
    rows: list[list[Figure | str]] = field(default_factory=list)
    caption: str = ""

    def add(self, *cells: Figure | str) -> None:
        self.rows.append(list(cells))

    def misses(self) -> int:
        return sum(not figure.passed for row in self.rows for figure in judged(row))

    def __str__(self) -> str:
        lines = [self.columns, *([str(cell) for cell in row] for row in self.rows)]
        if any(map(judged, self.rows)):
            lines[0] = [*self.columns, "Target", "Result"]
            for line, row in zip(lines[1:], self.rows, strict=True):
                line.append("; ".join(figure.goal() for figure in judged(row)))
                line.append("; ".join("pass" if figure.passed else "**miss**" for figure in judged(row)))
        lines.insert(1, ["---"] * len(lines[0]))
        return (f"{self.caption}\n\n" if self.caption else "") + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def judged(row: list[Figure | str]) -> list[Figure]:
    return [cell for cell in row if isinstance(cell, Figure) and cell.target]


def ratio(above: Iterable[float], below: Iterable[float], target: tuple[str, float] | None = None) -> Figure:
    """Divide within each round, so that the machine's drift cancels."""
    return Figure([a / b for a, b in zip(above, below, strict=True)], "×", target)


def repeat(rounds: int, measure: Callable[[], Mapping[str, float]]) -> dict[str, list[float]]:
    """Gather the figures of each round by name. A round measures every rival, so they interleave."""
    results = [measure() for _ in range(rounds)]
    return {name: [result[name] for result in results] for name in results[0]}
