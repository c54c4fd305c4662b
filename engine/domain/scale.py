"""The range of a project's scores."""

import math
import re

from msgspec import Struct

from .errors import SoftmarginError

_NUMBER_PATTERN = r"\s*(-?\d+(?:\.\d+)?)\s*"
NEUTRAL_FRACTIONS = (0.375, 0.625)
"""The inclusive bounds of the neutral polarity, as fractions of a scale."""


class Scale(Struct, frozen=True):
    """A rating scale. Every real number from `low` to `high` is a valid score.

    Attributes:
        low: The minimum score.
        high: The maximum score, which must be greater than `low`.
        step: The positive distance between the points that the editor offers.
    """

    low: float = 1.0
    high: float = 5.0
    step: float = 1.0

    def __post_init__(self) -> None:
        if not (self.low < self.high and self.step > 0 and math.isfinite(self.high - self.low)):
            raise SoftmarginError(
                f"A scale requires a finite minimum below its maximum and a step above 0, such as 1-5; got {self}."
            )

    @classmethod
    def parse(cls, text: str) -> Scale:
        """Return the scale that `text` specifies, such as `1-10`, `-2-2` or, with a step, `0-1/0.25`."""
        match = re.fullmatch(f"{_NUMBER_PATTERN}[-–]{_NUMBER_PATTERN}(?:/{_NUMBER_PATTERN})?", text)
        if not match:
            raise SoftmarginError(f"“{text}” is not a valid scale; write it as 1-10 or, with a step, 1-5/0.5.")
        return cls(*(float(group) for group in match.groups() if group))

    def __str__(self) -> str:
        return f"{self.low:g}-{self.high:g}" + ("" if self.step == 1 else f"/{self.step:g}")

    def __contains__(self, score: float) -> bool:
        return self.low <= score <= self.high

    def validate_score(self, score: float) -> None:
        """Raise `SoftmarginError` if `score` is outside the scale."""
        if score not in self:
            raise SoftmarginError(f"The score {score:g} lies outside the scale {self}; correct it or widen the scale.")

    @property
    def bounds(self) -> tuple[float, float]:
        """The tuple `(low, high)`. Scores have the same meaning on scales with equal bounds, regardless of `step`."""
        return self.low, self.high

    def convert_score(self, score: float, target: Scale) -> float:
        """Map `score` linearly from this scale to `target`, without rounding it to a step."""
        if self.bounds == target.bounds:
            return float(score)
        return round(target.low + self.normalize_score(score) * (target.high - target.low), 9)

    @property
    def step_count(self) -> int:
        """The number of steps from the first point to the last."""
        return math.floor(round((self.high - self.low) / self.step, 9))

    @property
    def points(self) -> list[float]:
        """The scores that the editor offers, in ascending order."""
        return [self.get_point(step_index) for step_index in range(self.step_count + 1)]

    def get_point(self, step_index: int) -> float:
        """Return the point at `step_index`, which is clamped to the range from 0 to `step_count`."""
        return round(self.low + min(max(step_index, 0), self.step_count) * self.step, 9)

    def get_step_index(self, score: float) -> int:
        """Return the index of the step nearest to `score`, rounding half up."""
        return math.floor((score - self.low) / self.step + 0.5)

    def round_score(self, score: float) -> float:
        """Return the point nearest to `score`."""
        return self.get_point(self.get_step_index(score))

    def normalize_score(self, score: float) -> float:
        """Map `score` linearly to the range from 0 to 1."""
        return (score - self.low) / (self.high - self.low)

    def get_polarity(self, score: float) -> str:
        """Return "negative", "neutral" or "positive" for `score`. Neutral is 2.5 to 3.5 on 1-5, or proportional."""
        fraction, (neutral_low, neutral_high) = round(self.normalize_score(score), 9), NEUTRAL_FRACTIONS
        return "negative" if fraction < neutral_low else "positive" if fraction > neutral_high else "neutral"
