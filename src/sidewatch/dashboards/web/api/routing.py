"""Let API functions return msgspec records, and have OpenAPI describe those same records."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import Struct
from pydantic import BaseModel

from sidewatch.dashboards.web.statuses import MEANINGS

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])
_REFERENCE = "#/components/schemas/{name}"


class Page(Struct, Generic[Item], frozen=True):
    """`next` is the address of the following page, or null on the last."""

    items: list[Item]
    next: str | None


class Problem(Struct, frozen=True):
    detail: str


class Done(Struct, frozen=True):
    done: bool = True


class Body(BaseModel, extra="forbid"):
    pass


@dataclass
class Window:
    request: Request
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100
    offset: Annotated[int, Query(ge=0, le=10_000_000)] = 0

    def read(self, reader: Callable[[int, int], Sequence[Item]]) -> Page[Item]:
        """Call `reader(limit, offset)` for one item too many, which shows whether more follow."""
        items = reader(self.limit + 1, self.offset)
        following = self.request.url.include_query_params(offset=self.offset + self.limit)
        more = len(items) > self.limit
        return Page(
            list(items[: self.limit]), f"{following.path}?{following.query}" if more else None
        )

    def cut(self, items: Sequence[Item]) -> Page[Item]:
        return self.read(lambda limit, offset: items[offset : offset + limit])


Paging = Annotated[Window, Depends()]
About = Annotated[
    tuple[str, ...],
    Query(max_length=100, description="Only these subjects and their pairs, by any name or id."),
]


class RecordRouter(APIRouter):
    def __init__(self, prefix: str) -> None:
        self.schemas: dict[str, Any] = {}
        problem = self._content(Problem)
        faults: dict[int | str, dict[str, Any]] = {
            status: {"description": why, **problem} for status, why in MEANINGS.items()
        }
        super().__init__(prefix=prefix, responses=faults)

    def answers(
        self, method: str, path: str, tag: str, status: int = 200
    ) -> Callable[[Function], Function]:
        """Add a route whose response is the function's return value, as annotated."""

        def add(function: Function) -> Function:
            @wraps(function)
            def endpoint(**arguments: Any) -> Response:
                body = msgspec.json.encode(function(**arguments))
                return Response(body, status, media_type="application/json")

            self.add_api_route(
                path,
                endpoint,
                methods=[method],
                tags=[tag],
                status_code=status,
                operation_id=function.__name__,
                response_model=None,
                responses={status: self._content(inspect.signature(function).return_annotation)},
            )
            return function

        return add

    def _content(self, record: Any) -> dict[str, Any]:
        (schema,), components = msgspec.json.schema_components([record], ref_template=_REFERENCE)
        self.schemas |= components
        return {"content": {"application/json": {"schema": schema}}}


router = RecordRouter("/api")
