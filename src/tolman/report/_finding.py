"""A claim of a paper, and what the data say of it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

Verdict = Literal["holds", "fails", "undecided"]


class Finding(BaseModel):
    """One claim, judged."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str
    """The claim, in a sentence."""
    paper: str
    """The paper's own number, where it gives one."""
    rule: str
    """What is measured, and the values that pass."""
    measured: float | None
    interval: tuple[float, float] | None
    """The 95% interval over agents."""
    verdict: Verdict
    note: str = ""
    """Why the claim is undecided, or what else was measured."""

    def noting(self, *sentences: str) -> Self:
        """The same, with more in its note, such as a control that no rule rests on."""
        return self.model_copy(update={"note": " ".join(filter(None, [self.note, *sentences]))})
