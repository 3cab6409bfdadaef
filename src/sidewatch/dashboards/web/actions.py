"""What a visitor can change or take away, whether through a form or through the API."""

import io
from typing import Literal

from fastapi import Response

from sidewatch.dashboards.web.site import Site, existing_signal
from sidewatch.desk import signal_export as export
from sidewatch.desk.triage import triage
from sidewatch.records import TriageStatus
from sidewatch.storage.signals.triage import Decision


def decide(
    site: Site, signal_id: str, status: TriageStatus, who: str, why: str, *, whole_event: bool
) -> Decision:
    """With `whole_event`, the other signals that the same posts raised get the decision too."""
    with site.store.read() as connection:
        existing_signal(connection, signal_id)
    now = site.clock()
    return triage(
        site.store, signal_id, status, who=who, why=why, now=now, whole_event=whole_event
    )[-1]


def exported(site: Site, signal_id: str, file_format: Literal["csv", "json"]) -> Response:
    with site.store.read() as connection:
        _, signal = existing_signal(connection, signal_id)
        case = export.case_file(connection, signal.id)
    file = io.StringIO(newline="")
    (export.write_csv if file_format == "csv" else export.write_json)(case, file)
    media_type = "text/csv" if file_format == "csv" else "application/json"
    return download(file.getvalue(), f"signal-{signal.id}.{file_format}", media_type)


def download(content: str, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)
