"""What every driver of a page needs of the mock."""

from msgspec.structs import replace

from mockserver.hunt.observation import Observation
from mockserver.sandboxes.sandbox import Sandbox, with_suffix


def other_user(sandbox: Sandbox) -> dict[str, str] | None:
    """The email and password of someone who may sign in after the sandbox's own user."""
    own = sandbox.access().email
    user = next((each for each in sandbox.scenario.users.values() if each.email != own and not each.has_passkey), None)
    if user is None:
        return None
    return {"email": user.email, "password": with_suffix(user.password or "any-password", sandbox.name)}


def up_to_first_view(observation: Observation) -> Observation:
    """Most rules hold outputs against the requests that led to them, so those of a reload are set apart."""
    ending, requests = observation.ending, observation.requests
    if not ending.views:
        return observation
    first = ending.views[0]
    return replace(
        observation,
        # A storm is a bug of its own, and no hang.
        ending=replace(ending, stopped_for=None, gave_up=True) if first.storm else ending,
        requests=[each for each in requests if each.number <= first.requests],
        later_requests=[each for each in requests if each.number > first.requests],
    )
