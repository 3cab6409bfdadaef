"""Every route, with each role and with none."""

import re

import pytest

from sidewatch.dashboards.web import app
from sidewatch.desk.accounts import add_account, add_token
from tests.dashboards.web.story import PASSWORD, bearer, stranger_of

ROLES = [None, "viewer", "reviewer", "admin"]
LEAST_ROLE = {
    None: """
        GET /health, GET /static/{name}, GET /login, POST /login, POST /logout""",
    "viewer": """
        GET /, GET /search, GET /series, GET /heatmap, GET /report, GET /signals, GET /signals/{id},
        GET /signals/{id}/report, GET /analyze, POST /analyze, GET /subscriptions, GET /api/docs,
        GET /api/openapi.json, GET /api/datasets, GET /api/series, GET /api/counts, GET /api/volume,
        GET /api/top, GET /api/rising, GET /api/heatmap, GET /api/disproportionality,
        GET /api/posts, POST /api/analyze, GET /api/signals, GET /api/signals/{id},
        GET /api/signals/{id}/export, GET /api/conversations, GET /api/subscriptions,
        GET /cases, GET /cases/{id}, GET /api/cases, GET /api/cases/{id}, GET /api/cases/{id}/trail,
        GET /api/listing, GET /api/labels, GET /api/periodic, GET /map, GET /api/countries""",
    "reviewer": """
        POST /signals/{id}, POST /api/signals/{id}/triage, POST /cases/{id},
        POST /api/cases/{id}/review, POST /e2b, GET /e2b, POST /api/e2b""",
    "admin": """
        POST /subscriptions, POST /subscriptions/{id}/{action}, POST /api/subscriptions,
        POST /api/subscriptions/{id}/test, POST /api/subscriptions/{id}/retry,
        DELETE /api/subscriptions/{id}""",
}
ROUTES = {
    tuple(route.split()): role for role, routes in LEAST_ROLE.items() for route in routes.split(",")
}


def test_no_route_is_left_out(scene):
    routers = [stranger_of(scene).app, *app.ROUTERS]
    routes = [route for router in routers for route in router.routes if hasattr(route, "methods")]
    assert {(m, route.path) for route in routes for m in route.methods - {"HEAD"}} == set(ROUTES)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_its_own_routes_and_no_others(scene, role):
    add_account(scene.store, "ana", role or "admin", PASSWORD, scene.now)
    client = stranger_of(scene)
    if role:
        client.headers.update(bearer(add_token(scene.store, "ana", "test", scene.now)))

    def answer(method, path):
        response = client.request(method, re.sub(r"{\w+}", "test", path), follow_redirects=False)
        assert response.status_code < 500
        if response.headers.get("location", "").startswith("/login?"):
            return "sign in"
        asked_in = "www-authenticate" in response.headers
        return "sign in" if asked_in else "refused" if response.status_code == 403 else "let in"

    turned_away = "refused" if role else "sign in"
    assert {route: answer(*route) for route in ROUTES} == {
        route: "let in" if ROLES.index(role) >= ROLES.index(least) else turned_away
        for route, least in ROUTES.items()
    }
