"""Render a page inside the frame that all pages share."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse

from sidewatch.dashboards.rendering import render
from sidewatch.dashboards.scope import Scope
from sidewatch.storage.db.datasets import all_datasets


def page(
    request: Request, template: str, scope: Scope | None = None, status: int = 200, **values: Any
) -> HTMLResponse:
    dataset = scope.dataset.name if scope else request.query_params.get("dataset")

    def link(path: str, **parameters: object) -> str:
        """Another page, on the same dataset."""
        return address(path, dataset=dataset, **parameters)

    def here(**changes: object) -> str:
        """This page, with other parameters."""
        kept = {**request.query_params, "page": None}
        return address(request.url.path, **{**kept, **changes})

    frame = {"request": request, "link": link, "here": here, "address": address, "scope": scope}
    datasets = all_datasets(scope.connection) if scope else []
    return HTMLResponse(
        render(template, **frame, dataset=dataset, datasets=datasets, **values), status
    )


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{path}?{query}" if query else path
