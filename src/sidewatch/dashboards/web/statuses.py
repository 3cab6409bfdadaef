"""The HTTP status of each kind of refusal."""

from sidewatch.alerts.secrecy import DeliveryError
from sidewatch.desk.cases.desk import NoSuchCaseError
from sidewatch.desk.cases.reviewing import CaseChangedError
from sidewatch.desk.signing_in import SignInError, TooManyAttemptsError
from sidewatch.desk.triage import AlreadyDecidedError
from sidewatch.errors import SidewatchError
from sidewatch.storage.db.store import StoreError
from sidewatch.text.names import UnknownNameError

MEANINGS = {
    400: "The request makes no sense as it stands",
    401: "The token is missing, wrong or revoked",
    403: "The role does not allow it, or the request came from another site",
    404: "Nothing has that name or id",
    409: "Somebody else has decided since you looked",
    413: "The request is over 1 MB",
    422: "A parameter or field is missing or malformed",
    502: "A subscription's destination failed",
    503: "The store cannot be reached",
}


class NotFoundError(SidewatchError):
    """No dataset, series, signal, case or subscription has that name."""


class NoDatasetError(NotFoundError):
    """Nothing has been replayed or collected yet."""


_STATUSES: dict[type[SidewatchError], int] = {
    SignInError: 401,
    NotFoundError: 404,
    UnknownNameError: 404,
    NoSuchCaseError: 404,
    AlreadyDecidedError: 409,
    CaseChangedError: 409,
    TooManyAttemptsError: 429,
    DeliveryError: 502,
    StoreError: 503,
}


def status_of(error: SidewatchError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
