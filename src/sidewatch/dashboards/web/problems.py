"""Tell of a fault: as `{"detail"}` to a program, and as a page to a person."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from sidewatch.dashboards.web.responses import page
from sidewatch.dashboards.web.statuses import NoDatasetError, status_of
from sidewatch.errors import SidewatchError


def wants_json(request: Request) -> bool:
    path: str = request.scope["path"]
    return path.startswith("/api/") and path != "/api/docs"


def explain(request: Request, error: Exception) -> Response:
    headers = None
    match error:
        case RequestValidationError():
            # Without the input, which may be a post or a destination's password.
            faults = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
            status, detail = 422, "; ".join(faults)
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case SidewatchError():
            status, detail = status_of(error), str(error)
        case _:
            status, detail = 500, "Sidewatch failed. The server's log has the cause."
    if wants_json(request):
        return JSONResponse({"detail": detail}, status, headers)
    if isinstance(error, NoDatasetError):
        return page(request, "empty.html", db=request.app.state.site.store.name)
    return page(request, "error.html", status=status, detail=detail)
