"""Who a credential belongs to: API keys, listed tokens, and the sessions of users who sign in."""

from collections import OrderedDict

from mockserver.contract.moments import SECOND
from mockserver.contract.secret_names import stand_in_for
from mockserver.scenario.model import Scenario, User
from mockserver.simulation.clock import Clock
from mockserver.simulation.ids import noise, uuid4
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.tokens import Claims, issue_token, read_token

REFRESH_THRESHOLD_SECONDS = 300
# Credentials revoked while a sandbox runs. Past it, the oldest is forgotten.
REVOCATIONS = 100_000

_GRACE_AFTER_REFRESH = 5 * SECOND
_GRACE_AFTER_EXPIRY = 300 * SECOND
_EXPIRED_EARLY = -1  # in place of the moment of a revocation


class Sessions:
    """A sandbox's credentials. A session lives in its token, so only what was revoked is kept here."""

    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        self.scenario = scenario
        self._clock = clock
        self._issued = 0
        # When each stops working, by its hash, as a client's token may be huge. None: at once, whatever the clock.
        self._revoked: OrderedDict[int, int | None] = OrderedDict()

    def user_of_key(self, key: str) -> User | None:
        scenario = self.scenario
        if self.is_revoked(key):
            return None
        return scenario.api_keys.get(key) or scenario.api_keys.get(stand_in_for(key), scenario.fallback_user)

    def user_of_token(self, token: str) -> User | None:
        return None if self.is_revoked(token) else self.holder_of(token)

    def holder_of(self, token: str) -> User | None:
        """The user of a token that has not expired, even if it is revoked."""
        claims = read_token(token)
        return None if claims and claims.expires * SECOND <= self._clock.now else self._owner(token, claims)

    def owner_of(self, token: str) -> User | None:
        """The user of a token, even one that has expired or is revoked."""
        return self._owner(token, read_token(token))

    def is_revoked(self, secret: str) -> bool:
        if secret in self.scenario.revoked or stand_in_for(secret) in self.scenario.revoked:
            return True
        secret = _listed_form(secret)
        if not secret or secret in self.scenario.revoked:
            return True
        if not self._revoked or hash(secret) not in self._revoked:
            return False
        moment = self._revoked[hash(secret)]
        return moment is None or moment <= self._clock.now

    def revoke(self, secret: str, moment: int | None = None) -> None:
        """Refuse a key or token from a moment on, or at once."""
        self._revoked[hash(_listed_form(secret))] = moment
        if len(self._revoked) > REVOCATIONS:
            self._revoked.popitem(last=False)

    def expire(self, token: str) -> None:
        """End a token before its time. As one that has just expired, it can still be refreshed."""
        self.revoke(token, _EXPIRED_EARLY)

    def sign_in(self, email: str, password: str) -> User:
        wanted = email.casefold()
        user = next((user for user in self.scenario.users.values() if user.email.casefold() == wanted), None)
        if user is None or user.password not in (None, password):
            raise Refusal(401, "Invalid email or password")
        return user

    def refresh(self, token: str) -> User:
        """The user who may have a new token for this one, which has five seconds left after each refresh."""
        claims, now = read_token(token), self._clock.now
        user, overdue = self._owner(token, claims), now - claims.expires * SECOND if claims else -1
        if not token or (user is None and not (claims and claims.is_genuine) and not self.is_revoked(token)):
            raise Refusal(401, "Invalid or expired token")
        if overdue > _GRACE_AFTER_EXPIRY:
            raise Refusal(401, "Token expired beyond grace period")
        if self._revoked.get(hash(_listed_form(token))) == _EXPIRED_EARLY:
            overdue = max(overdue, 0)
        elif self.is_revoked(token):
            raise Refusal(401, "Token has been revoked" if overdue >= 0 else "Token verification failed - not expired")
        if user is None:
            raise Refusal(401, "User not found or inactive")
        if overdue < 0:
            self.revoke(token, now + _GRACE_AFTER_REFRESH)
        return user

    def issue(self, user: User, sandbox: str, kind: str = "access", lifetime: int | None = None) -> str:
        """A new token, which names its sandbox."""
        self._issued += 1
        now = self._clock.now
        token_id = uuid4(noise(f"{self.scenario.seed}/session/{self._issued}"))
        seconds = self.lifetime_seconds if lifetime is None else lifetime
        return issue_token(user.id, token_id, now // SECOND, now // SECOND + seconds, sandbox, kind=kind)

    @property
    def lifetime_seconds(self) -> int:
        """Whole, as a token's times are."""
        return -(-self.scenario.session_lifetime // SECOND)

    def _owner(self, token: str, claims: Claims | None) -> User | None:
        scenario = self.scenario
        if user := scenario.tokens.get(token) or scenario.tokens.get(stand_in_for(token)):
            return user
        if claims is not None and not claims.is_genuine:
            return None
        if claims is not None and claims.stands_for is None:
            return scenario.users.get(claims.user_id)
        token = _listed_form(token)
        is_a_key = token.startswith("rfs") or token in scenario.api_keys
        return scenario.tokens.get(token, None if is_a_key else scenario.fallback_user)


def _listed_form(secret: str) -> str:
    claims = read_token(secret)
    return claims.stands_for if claims and claims.is_genuine and claims.stands_for else secret
