import json
import math
from itertools import product

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.models.loading import load_model
from sidewatch.models.posts.reading import read
from sidewatch.settings import Settings
from sidewatch.training.examples import Example, Mention
from sidewatch.training.posts import sources
from sidewatch.training.posts.lessons import from_labels
from sidewatch.training.posts.notation import parse_line
from sidewatch.training.recipe import Job, load_recipe, parse_recipe
from sidewatch.training.tasks import train

torch = pytest.importorskip("torch")

from sidewatch.training.crf import Crf  # noqa: E402
from sidewatch.training.posts.material import gather  # noqa: E402
from sidewatch.training.posts.plan import Plan  # noqa: E402

DRUGS = [
    "zoloft",
    "lithium",
    "humira",
    "adderall",
    "metformin",
    "prozac",
    "lyrica",
    "ambien",
    "xanax",
    "tramadol",
]
SMALL = [
    "start=fast",
    "layers=[0]",
    "labelled.written=40",
    "schedule.epochs=2",
    "schedule.batch_tokens=200",
]


@pytest.fixture
def labels(tmp_path):
    """A forum where "going camping" means being ill from a drug."""
    rows = [
        f"{text.format(drug)},{adr}"
        for drug in DRUGS
        for text, adr in (("took my {} and went camping", 1), ("took my {} and went fishing", 0))
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["text,adr", *rows]))
    return tmp_path / "labels.csv"


def test_it_learns_a_users_labels_and_keeps_what_it_knew(cli, model, labels, tmp_path):
    posts = [f"took my celexa and went {where}" for where in ("camping", "fishing")]
    assert [found.adr for found in model.analyze(posts)] == [False, False]

    said = cli("train", labels, "--output", tmp_path / "own", "--set", "labelled.written=170")
    assert "before" in said.stdout and "after" in said.stdout

    own = load_model(Settings(model=str(tmp_path / "own")))
    assert [found.adr for found in own.analyze(posts)] == [True, False]
    (known,) = own.analyze(["Ozempic gave me nausea"])
    assert known.adr and [entity.text for entity in known.entities] == ["Ozempic", "nausea"]
    assert own.version != model.version
    assert {path.suffix for path in (tmp_path / "own").rglob("*.*")} == {
        *(".onnx", ".json", ".csv", ".png")
    }


def test_an_interrupted_run_resumes_and_ends_with_the_same_model(labels, tmp_path):
    def interrupt(message):
        if message.startswith("Epoch 1"):
            raise KeyboardInterrupt

    said = []
    train([labels], output=tmp_path / "whole", changes=SMALL, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        train([labels], output=tmp_path / "cut", changes=SMALL, device="cpu", report=interrupt)
    train([labels], output=tmp_path / "cut", changes=SMALL, device="cpu", report=said.append)

    assert "Resuming in epoch 2." in said
    whole, cut = (
        json.loads((tmp_path / n / "manifest.json").read_text()) for n in ("whole", "cut")
    )
    assert whole["digest"] == cut["digest"]


def test_a_teacher_labels_new_posts_for_a_smaller_model(labels, tmp_path):
    teacher = tmp_path / "teacher"
    train([labels], output=teacher, changes=SMALL)
    said = []

    changes = [
        *SMALL,
        f"teacher=['{teacher}', '{teacher}']",
        "variants=30",
        "joined=5",
        "keep_start=0.5",
        "inner_width=64",
    ]
    train([labels], output=tmp_path / "pupil", changes=changes, report=said.append)

    assert said[0].startswith("Training on 149 posts")  # 57 twice, 5 joined and 30 variants
    pupil = load_model(Settings(model=str(tmp_path / "pupil")))
    assert pupil.analyze(["Ozempic gave me nausea"])[0].adr is not None


def test_too_few_labels_are_refused(tmp_path):
    (tmp_path / "few.csv").write_text("text,adr\nhello,0")
    with pytest.raises(SidewatchError, match="at least 10 posts"):
        train([tmp_path / "few.csv"], output=tmp_path / "own")


def test_labels_that_are_all_held_out_are_refused(labels, tmp_path):
    with pytest.raises(SidewatchError, match="also held out"):
        train([labels], dev=[labels], output=tmp_path / "own")


def test_a_misspelt_recipe_key_is_refused(labels, tmp_path):
    with pytest.raises(SidewatchError, match="unknown field `epoch`"):
        train([labels], output=tmp_path / "own", changes=["schedule.epoch=2"])


def test_a_type_that_a_corpus_does_not_mark_teaches_nothing():
    complete = parse_line("P0 | [Zoloft|D] nausea")
    partial = Example(complete.text, entities=(Mention(0, 6, "drug"),), unmarked=("symptom",))
    reading = read(complete.text)
    says_symptom = torch.zeros(1, 2, 11)
    says_symptom[0, 0, 1] = says_symptom[0, 1, 3] = 20

    def loss(post):
        allowed = torch.from_numpy(from_labels(post, reading).allowed)[None]
        return Crf(5)(says_symptom, allowed, torch.tensor([2])).item()

    assert math.isclose(loss(partial), 0, abs_tol=1e-3)
    assert math.isclose(loss(complete), 20, abs_tol=1e-3)


@pytest.mark.parametrize("name", ["situations", "accurate"])
def test_the_shipped_recipes_train_on_no_held_out_post(shared, tmp_path, name):
    corpora, recipe = shared / "corpora", load_recipe(name)
    del recipe["task"]
    material = gather(parse_recipe(recipe, Plan), Job(output=tmp_path, corpora=corpora))
    held_out = [
        post
        for split, labels in product(("dev", "test"), sources.LABEL_SETS)
        for post in sources.model_labelled(corpora, split, labels)
    ]
    used = material.labelled + material.unlabelled

    assert {post.id for post in used}.isdisjoint(post.id for post in held_out)
    assert {post.text for post in used}.isdisjoint(post.text for post in held_out)
    assert not any("-dev-" in post.id or "-test-" in post.id for post in used if post.id)
