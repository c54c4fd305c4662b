"""The options that each benchmark case receives, and the reporting of its measurements."""

import csv
import json
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

MEGABYTE = "megabyte"
SIZES = ("100", "10000", "100000", MEGABYTE)
INTERFACES = ("api", "command", "window")

Record = dict[str, Any]


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float
    minimum: float | None = None
    maximum: float | None = None
    details: Mapping[str, float | str] = field(default_factory=dict)

    @property
    def meets_target(self) -> bool | None:
        """Whether `value` satisfies `minimum` or `maximum`; None if neither is set."""
        if self.minimum is not None:
            return self.value >= self.minimum
        return None if self.maximum is None else self.value <= self.maximum

    def __str__(self) -> str:
        status = {True: "ok", False: "FAIL", None: ""}[self.meets_target]
        details = {"at least": self.minimum, "at most": self.maximum, **self.details}
        suffix = ", ".join(f"{name} {_format_value(value)}" for name, value in details.items() if value is not None)
        return f"{status:6}{self.name}: {_format_value(self.value)}" + (f" ({suffix})" if suffix else "")


@dataclass(frozen=True)
class BenchmarkContext:
    corpora_directory: Path
    log_path: Path | None = None
    grid_csv_path: Path | None = None
    seed: int = 0
    use_validation: bool = False
    sizes: Sequence[str] = SIZES
    interfaces: Sequence[str] = INTERFACES
    timeout: float = 300
    case_name: str = ""
    temporary_directory: Path = Path()
    """Empty when the case starts, and deleted when it ends."""
    measurements: list[Measurement] = field(default_factory=list)

    def report_measurement(
        self,
        name: str,
        value: float,
        details: Mapping[str, float | str] | None = None,
        *,
        minimum: float | None = None,
        maximum: float | None = None,
    ) -> None:
        minimum, maximum = minimum and float(minimum), maximum and float(maximum)
        measurement = Measurement(name, float(value), minimum, maximum, details or {})
        self.measurements.append(measurement)
        print(measurement, flush=True)
        if self.log_path:
            with self.log_path.open("a", encoding="utf-8") as file:
                print(json.dumps({"case": self.case_name, **asdict(measurement)}), file=file)

    def report_failure(self, name: str) -> None:
        """Print the current exception, and count it as a missed target."""
        traceback.print_exc()
        self.report_measurement(f"{name} ran without an error", False, minimum=True)

    def read_csv(self, file_name: str) -> list[dict[str, str]]:
        """Return the rows of `file_name` in `corpora_directory`."""
        with (self.corpora_directory / file_name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def write_records(path: Path, records: Iterable[Record]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def _format_value(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
