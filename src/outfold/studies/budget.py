"""How long a search may go on."""

import time
from dataclasses import dataclass, field

from outfold.errors import UserError


@dataclass(frozen=True)
class Budget:
    """Whichever limit comes first. The clock starts when the budget is made."""

    trials: int | None
    seconds: float | None
    _started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        for key, limit in (("trials", self.trials), ("seconds", self.seconds)):
            if limit is not None and limit <= 0:
                raise UserError(f"{key} is {limit}, and must be above 0.")

    def out_of_time(self) -> bool:
        return self.seconds is not None and time.monotonic() - self._started >= self.seconds

    def allows(self, done: int) -> bool:
        """One trial always runs, so that there is a winner."""
        return not done or not (self.out_of_time() or (self.trials is not None and done >= self.trials))
