"""The fixture `onceward_effects`. pytest finds this module by its entry point."""

from collections.abc import Iterator

import pytest

from .app import Onceward
from .testing import Effects


@pytest.fixture
def onceward() -> Onceward:
    """Override this fixture, to return your application's `Onceward`."""
    raise pytest.UsageError("Define a fixture named `onceward` that returns your Onceward.")


@pytest.fixture
def onceward_effects(onceward: Onceward) -> Iterator[Effects]:
    """Shows what the application enqueued, and runs its handlers when the test says so."""
    with Effects(onceward) as effects:
        yield effects
