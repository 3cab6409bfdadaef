"""Twenty replayed days with an outage, a campaign and a rise, and ways to look at them."""

from functools import partial

from fastapi.testclient import TestClient

from sidewatch.buckets import DAY, HOUR
from sidewatch.dashboards.web.access import Access
from sidewatch.dashboards.web.app import create_app
from sidewatch.dashboards.web.origins import Origins
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import AnalysedPost, Post
from sidewatch.storage.db.schema import series
from tests.alerts.scene import START, Scene

DATASET = "story"
DRUG, PAIR = "drug:semaglutide", "drug:semaglutide|symptom:nausea"
OUTAGE, CAMPAIGN, RISE = (START + day * DAY for day in (12, 16, 19))
PASSWORD = "a password for the tests alone"
TOKEN = "a-token-for-the-tests-alone"
MARKUP = """</script><img src=x onerror="document.title='run'">'; DROP TABLE posts; --{{7*7}}"""
COPIED = (
    "I read that metformin gives dizziness, so share this with all of those whom you love today"
)


def open_scene(db):
    """Its clock is set by hand, but text is hidden by the real one, so the text is kept long."""
    return Scene(str(db), evidence_days=36_500)


def tell(scene):
    scene.ingest = partial(scene.ingest, dataset=DATASET)
    scene.pass_time(OUTAGE - START, live=False)
    scene.pass_time(DAY, observed=False)
    scene.pass_time(RISE - OUTAGE, live=False)
    posts = [
        *scene.posts(COPIED, 40, CAMPAIGN, copies=True),
        *scene.posts("I get nausea from semaglutide", 29, RISE + 9 * HOUR),
        *scene.posts(f"😵 {MARKUP} I get nausea from semaglutide", 1, RISE + 10 * HOUR),
    ]
    scene.ingest(posts, live=False)
    refresh(scene.store, DATASET, scene.settings)


def store_analysed(scene, analysis, posts=()):
    """Store the posts, or else one with its text, as if a model had read each so."""

    def model(candidates):
        return [AnalysedPost(one, analysis, mentions_in(analysis)) for one in candidates]

    model.version = "made"
    posts = posts or [Post("made", analysis.text, scene.now, "someone")]
    batch = Screen(scene.settings, DATASET, live=False)(posts)
    ingest(scene.store, model, batch, scene.settings, scene.now)
    refresh(scene.store, DATASET, scene.settings)


def rename_all(scene):
    """Give every series markup in its name, as a user's vocabulary could."""
    with scene.store.write() as connection:
        connection.execute(series.update().values(name=series.c.name + MARKUP))


def stranger_of(scene, host="127.0.0.1", url="http://localhost:8765"):
    """It calls the application directly, so no address here is ever connected to."""
    guards = Access(scene.settings, host), Origins(scene.settings, host)
    app = create_app(scene.store, scene.settings, *guards, lambda: scene.now)
    return TestClient(app, base_url=url, client=("127.0.0.1", 50_000))


def client_of(scene):
    """One that holds the token which the server made at start."""
    client = stranger_of(scene)
    client.headers.update(bearer(client.app.state.site.access.token))
    return client


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def items(client, path, **parameters):
    response = client.get(f"/api/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()["items"]


def pair_signal(client):
    [signal] = (s for s in items(client, "signals") if s["concept"] == PAIR)
    return signal
