"""Which buttons a campaign shows."""

from collections.abc import Callable

from campaigns import progress
from campaigns.models import Campaign


def valid(verb: str) -> Callable[[Campaign], bool]:
    def test(campaign: Campaign) -> bool:
        # A page asks for each of a dozen buttons, and a verb reads the row afresh before it acts.
        if "valid_verbs" not in vars(campaign):
            vars(campaign)["valid_verbs"] = progress.verbs(campaign)
        return verb in vars(campaign)["valid_verbs"]

    return test
