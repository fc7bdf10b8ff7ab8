"""The benchmark's problems, written out so that every engine gets the same numbers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from frbjl.data.load import load
from frbjl.data.options import TableOptions
from frbjl.dimensions.groups import inputs_for
from frbjl.stats.balance import weights
from frbjl.stats.splits import folds_by_source
from frbjl.types import Flags, Floats

Table = tuple[Floats, Flags]
FLOW = Path(__file__).parents[1] / "examples/two_phase_flow.toml"


@dataclass(frozen=True)
class Problem:
    name: str
    csv: Path  # the training rows as frbjl reads them
    train: Path  # the same inputs over frbjl's reference values, then labels and weights
    test: Path


def real(data: str, problem: Path | None = None, whole: bool = False) -> tuple[Table, Table]:
    """The π groups, with a fifth of the sources held out."""
    sample = load(data, TableOptions(problem=problem and str(problem)))
    values = np.column_stack([each.values(sample.features) for each in inputs_for(sample)])
    held = folds_by_source(sample.labels, sample.sources, 5, seed=0) == 0
    kept = ~held | whole
    return (values[kept], sample.labels[kept]), (values[held], sample.labels[held])


def planted(rows: int, inputs: int, theta: Callable[..., Floats]) -> tuple[Table, Table]:
    """Log-normal inputs. Labels are drawn from a sigmoid of Θ, so about a tenth are wrong."""
    random = np.random.default_rng(rows + inputs)
    values = random.lognormal(0, 0.6, (rows + 10_000, inputs))
    truth = theta(*values.T)
    low, cut, high = np.quantile(truth, [0.25, 0.7, 0.75])
    labels = random.random(len(truth)) < expit(6 * (truth - cut) / (high - low))
    return (values[:rows], labels[:rows]), (values[rows:], labels[rows:])


def write(name: str, tables: tuple[Table, Table], folder: Path) -> Problem:
    stem = folder / "".join(each if each.isalnum() else "-" for each in name)
    problem = Problem(name, *(stem.with_suffix(end) for end in (".csv", ".train", ".test")))
    # HROCH samples runs of neighbouring rows, so a table sorted by experiment would handicap it.
    order = np.random.default_rng(0).permutation(len(tables[0][1]))
    values, labels = training = tables[0][0][order], tables[0][1][order]
    columns = {f"x{number}": column for number, column in enumerate(values.T, 1)}
    pl.DataFrame(columns | {"y": labels}).write_csv(problem.csv)
    references = [each.reference for each in inputs_for(load(problem.csv, TableOptions(label="y")))]
    for path, (values, labels) in ((problem.train, training), (problem.test, tables[1])):
        balanced = len(labels) * weights(labels, np.arange(len(labels)))
        np.savetxt(path, np.column_stack([values / references, labels, balanced]))
    return problem


TABLES: dict[str, Callable[[], tuple[Table, Table]]] = {
    "chime1": lambda: real("chime1"),
    "chime2": lambda: real("chime2"),
    "annular flow": lambda: real(str(Path(os.environ["FRBJL_DATA"], "two_phase_flow.csv")), FLOW),
    "planted 3 × 500": lambda: planted(500, 3, lambda a, b, c: (a - 0.7 * b) / (c + a**1.5)),
    "planted 10 × 100,000": lambda: planted(
        100_000, 10, lambda a, b, c, d, e, *_: (a + b * c) ** 0.7 / (d + 2) - 0.3 * e
    ),
}
