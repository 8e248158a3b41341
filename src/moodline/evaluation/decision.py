"""What the gate decided and why, as the registry stores it and the report shows it."""

from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None
    """None where the check did not apply, which stops nothing."""
    detail: str
    """Whole sentences that stand alone: a failed check's detail is the decision's reason."""


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    checks: tuple[Check, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        return {"promoted": self.promoted, "reason": self.reason, "checks": list(map(asdict, self.checks))}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(values["promoted"], values["reason"], tuple(Check(**check) for check in values["checks"]))
