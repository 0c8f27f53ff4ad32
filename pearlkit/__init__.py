"""Share data without giving away what must stay private."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pearlkit.api.combine import combine
    from pearlkit.api.compare import compare
    from pearlkit.api.evaluate import evaluate
    from pearlkit.api.hider import Hider
    from pearlkit.api.synthesizer import Synthesizer

__all__ = ["Hider", "Synthesizer", "combine", "compare", "evaluate"]


def __getattr__(name: str) -> Any:
    """Each job is imported when it is first used, so that the command starts at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"pearlkit.api.{name.lower()}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
