"""Each shipped recipe's architecture learns a tiny task, and gives a bundle that can be used."""

import csv
import shutil
from datetime import UTC, datetime
from itertools import pairwise
from random import Random

import pytest
from msgspec.structs import replace

from sidewatch import Monitor
from sidewatch.errors import SidewatchError
from sidewatch.models.loading import load_model
from sidewatch.pipeline.intake.reading import PostReader
from sidewatch.records import Post
from sidewatch.settings import Settings
from sidewatch.training import tasks
from sidewatch.training.examples import Example, Mention
from sidewatch.training.formats import read_annotated, write_annotated
from sidewatch.training.recipe import Job
from sidewatch.training.research import protocols
from sidewatch.training.research.corpora import public, sampled
from tests.models.research.tiny import OPENINGS, sentences, write_corpus

QUICK = ["corpus=tiny", "schedule.epochs=3", "schedule.batch_tokens=100"]
QUICK += ["schedule.learning_rate=0.01", "schedule.head_learning_rate=0.02"]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    write_corpus(folder / "tiny")
    chat = [f"{opening}we won the game" for opening in OPENINGS] * 10
    write_corpus(folder / "chatty", [Example(text, label="unrelated") for text in chat])
    return folder


@pytest.fixture(scope="module")
def train(corpora, encoder):
    def run(recipe, output, *changes, **given):
        changes = [change.replace("ENCODER", encoder) for change in (*QUICK, *changes)]
        scores = tasks.train(
            recipe=recipe, changes=changes, corpora=corpora, output=output, **given
        )
        return {(score.data, score.measure): score.value for score in scores}

    return run


@pytest.fixture(scope="module")
def tagger(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    train(
        "bioen-maccrobat",
        folder,
        "network.embedder.encoder=ENCODER",
        "network.embedder.top_layers=1",
    )
    return folder


def analyze(folder, *texts):
    return load_model(Settings(model=str(folder))).analyze(texts)


def spans(analysis):
    return [(entity.text, entity.type) for entity in analysis.entities]


ELMO = ["network.embedder.dimensions=32", "pretraining.corpora={tiny=100}"]
ELMO += ["pretraining.schedule={epochs=2, batch_tokens=40, learning_rate=0.005}"]


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("tweets-bilstm", []),
        ("tweets-bilstm-crf", []),
        ("tweets-elmo", ELMO),
        ("tweets-elmo-large", ELMO),
    ],
)
def test_a_recurrent_tagger_learns(train, tmp_path, recipe, changes):
    scores = train(recipe, tmp_path, "network.lstm_units=16", "schedule.epochs=7", *changes)

    assert scores["test", "entity F1"] > 0.9
    [found] = analyze(tmp_path, "today vitamin d caused rash")
    assert spans(found) == [("vitamin d", "drug"), ("rash", "effect")]
    for name in ("curves.png", "curves.csv", "confusion.csv", "types.csv", "metrics.json"):
        assert (tmp_path / name).stat().st_size


def test_a_recurrent_tagger_stands_in_for_the_post_models_entities(train, tmp_path):
    train("tweets-bilstm-crf", tmp_path / "tagger", "network.lstm_units=16", "schedule.epochs=7")
    post = Post("1", "i think aspirin caused nausea", datetime(2024, 3, 1, tzinfo=UTC))
    [tagged] = analyze(tmp_path / "tagger", post.text)

    [plain] = PostReader(Settings()).analyze([post])
    [joined] = PostReader(Settings(tagger=str(tmp_path / "tagger"))).analyze([post])
    with Monitor(tmp_path / "a.db", tagger=str(tmp_path / "tagger")) as monitor:
        monitor.ingest([post])
        counted = {count.concept for count in monitor.counts()}

    assert [e.score for e in joined.entities] == [e.score for e in tagged.entities]
    assert joined.adr_score == plain.adr_score
    assert counted >= {"drug:aspirin", "symptom:nausea"}


def test_a_transformer_tagger_reads_long_empty_and_broken_texts(tagger, corpora):
    long, empty, broken = analyze(tagger, "Aspirin caused rash. " * 200, " ", "\ud83d statin cured")

    assert long.entities[-1].end > len(long.text) - 25
    assert all(a.end <= b.start for a, b in pairwise(long.entities))
    assert spans(empty) == []
    assert all(broken.text[e.start : e.end] == e.text for e in broken.entities)
    assert tasks.evaluate([corpora / "tiny"], model=tagger)[0].value > 0.9


def test_a_bilstm_can_be_added_to_a_trained_tagger(train, tagger, tmp_path):
    scores = train("case-reports", tmp_path, f"start={tagger}", "add_lstm_units=8")

    assert scores["test", "entity F1"] > 0.9


def test_doubtful_texts_are_exported_corrected_and_learnt(run, tagger, tmp_path):
    strange = [f"{opening}xyzzy caused rash" for opening in OPENINGS]
    pool = tmp_path / "pool.csv"
    pool.write_text("\n".join(["text", "aspirin caused nausea", *strange, *strange]))

    run("uncertain", pool, "--model", tagger, "--count", 4, "--output", tmp_path / "round")
    guesses = read_annotated(tmp_path / "round")
    assert sorted(guess.text for guess in guesses) == sorted(strange)

    corrected = [
        replace(e, entities=(Mention(at, at + 5, "herb"), Mention(at + 13, at + 17, "effect")))
        for e in guesses
        for at in [e.text.index("xyzzy")]
    ]
    write_annotated(corrected, tmp_path / "fixed")
    changes = [f"start={tagger}", *QUICK[2:], "schedule.epochs=30", "schedule.patience=30"]
    tasks.train([tmp_path / "fixed"], recipe="corrections", changes=changes, output=tmp_path / "v2")
    assert ("xyzzy", "herb") in spans(analyze(tmp_path / "v2", "xyzzy caused rash")[0])

    skipping = ["--skip", tmp_path / "fixed", "--output", tmp_path / "next.jsonl"]
    assert len(run("uncertain", pool, "--model", tagger, *skipping)) == 1
    with pytest.raises(SidewatchError, match="may hold corrections"):
        run("uncertain", pool, "--model", tagger, "--output", tmp_path / "fixed")


def test_a_report_that_was_exported_as_a_table_is_not_offered_again(run, tagger, tmp_path):
    report, table = tmp_path / "report.txt", tmp_path / "round.csv"
    report.write_text("Aspirin caused rash. Statin cured it.")
    asking = ["uncertain", report, "--model", tagger]

    assert len(run(*asking, "--output", table)) == 1
    assert run(*asking, "--skip", table, "--output", tmp_path / "next.csv") == []


def test_elmo_is_not_taken_from_a_model_that_has_none(train, tagger, tmp_path):
    with pytest.raises(SidewatchError, match="another kind of network"):
        train("tweets-elmo", tmp_path, *ELMO, f"pretraining.reuse={tagger}")


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("mcn-disease-adamp", ["network.embedder.encoder=ENCODER"]),
        ("mcn-bert-disease", ["network.embedder.encoder=ENCODER", "schedule.optimiser=adamw"]),
        ("specialty-cnn", ["names=''", "network.filters=8"]),
        ("specialty-lstm", ["names=''", "network.lstm_units=16", "schedule.batch_tokens=200"]),
    ],
)
def test_a_classifier_learns(train, tmp_path, recipe, changes):
    assert train(recipe, tmp_path, *changes)["test", "accuracy"] > 0.9
    assert analyze(tmp_path, "statin caused cough")[0].labels[0].label == "cough"


def test_hyperopt_tunes_an_adr_classifier(train, tmp_path):
    search = ["search.trials=3", "search.shorter={'schedule.epochs'=1}"]

    assert train("bilstm-adr", tmp_path, *search)["test", "ADR F1"] > 0.9
    with (tmp_path / "trials.csv").open() as file:
        assert len({row["schedule.learning_rate"] for row in csv.DictReader(file)}) == 3
    assert [a.adr for a in analyze(tmp_path, "statin caused rash", "statin cured rash")] == [
        True,
        False,
    ]


def test_a_classifier_with_ngrams_and_folds_learns_to_abstain(train, tmp_path):
    changes = [
        "corpus=chatty",
        "extra={}",
        "folds=2",
        "network.concepts=0",
        "network.embedder.encoder=ENCODER",
    ]
    scores = train("disease", tmp_path, *changes)

    assert scores["2 folds", "accuracy"] > 0.9
    ill, chat, empty = analyze(tmp_path, "aspirin caused rash", "we won the game", "")
    assert (ill.labels[0].label, chat.labels, empty.labels) == ("rash", (), ())


def test_an_interrupted_run_resumes_to_the_same_weights(train, tagger, tmp_path):
    def interrupt(message):
        if message.startswith("Epoch 2"):
            raise KeyboardInterrupt

    changes = "network.embedder.encoder=ENCODER", "network.embedder.top_layers=1"
    with pytest.raises(KeyboardInterrupt):
        train("bioen-maccrobat", tmp_path, *changes, report=interrupt)
    said = []
    train("bioen-maccrobat", tmp_path, *changes, report=said.append)

    assert said[0] == "Resuming in epoch 3."
    assert analyze(tmp_path, "statin and rash") == analyze(tagger, "statin and rash")


def test_relations_are_learnt_and_then_defined_by_example(run, train, encoder, tmp_path):
    network = f"{{embedder={{kind='transformer', encoder='{encoder}'}}, lstm_units=8}}"
    tagger = [
        f"tagger.network={network}",
        "tagger.schedule={batch_tokens=100, learning_rate=0.01, epochs=4}",
    ]
    matcher = [
        "network.embedder.encoder=ENCODER",
        "descriptions={causes='[statin] caused {rash}', treats='[statin] cured {rash}'}",
        "schedule.epochs=8",
        "network.embedder.rank=0",
        "schedule.head_learning_rate=0.003",
    ]
    scores = train("ade-relations", tmp_path / "a", *tagger, *matcher)
    assert scores["test", "relation F1"] > 0.9

    shutil.rmtree(tmp_path / "a" / "tagger")
    own = tmp_path / "own.toml"
    own.write_text(
        '[helps]\ndescription = "[aspirin] cured {cough}"\nhead = ["drug"]\ntail = ["effect"]\n'
        'examples = ["[statin] cured {rash}", "today [insulin] cured {cough}"]'
    )
    define = "define-relations", own, "--model", tmp_path / "a", "--output", tmp_path / "b"
    run(*define, rows=False)
    cured, caused = analyze(tmp_path / "b", "aspirin cured nausea", "aspirin caused nausea")
    assert [(r.type, r.drug, r.condition) for r in cured.relations] == [("helps", 0, 1)]
    assert caused.relations == ()

    own.write_text(own.read_text().replace('["drug"]', '["herb"]'))
    with pytest.raises(SidewatchError, match="finds only: drug, effect"):
        run(*define, rows=False)


def test_folds_test_each_text_once_and_never_learn_from_it():
    examples = list(sentences())
    folds = list(protocols.folds(examples, 5, seed=0))

    assert sorted(e.text for fold in folds for e in fold.test) == sorted(e.text for e in examples)
    assert not any(set(fold.test) & {*fold.train, *fold.dev} for fold in folds)


def test_the_papers_protocol_puts_the_repeats_back(shared, tmp_path):
    job = Job(output=tmp_path, corpora=shared / "corpora")
    rows = protocols.random_rows("symptom2disease", public("symptom2disease", job), job, 0)

    assert (len(rows.train) + len(rows.dev), len(rows.test)) == (960, 240)
    assert {e.text for e in rows.test} & {e.text for e in rows.train}


def test_labels_of_the_wrong_kind_are_refused(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("text,label\na,x\nb,x\nc,x\nd,x\n")

    for recipe, cause in (("tweets-bilstm", "`entities`"), ("bilstm-disease", "two values")):
        with pytest.raises(SidewatchError, match=cause):
            tasks.train([table], recipe=recipe, changes=["corpus=''"], output=tmp_path / "out")


def test_adamp_takes_its_authors_steps():
    import torch
    from adamp import AdamP

    from sidewatch.training.adamp import BranchlessAdamP

    def stepped(optimiser, loss):
        weights = torch.randn(6, 8, generator=torch.manual_seed(0), requires_grad=True)
        inputs, steps = torch.randn(6, 8), optimiser([weights], lr=0.1, weight_decay=0.1)
        for _ in range(5):
            steps.zero_grad()
            loss(weights, inputs).backward()
            steps.step()
        return weights

    for loss in (
        lambda w, x: (w - x).square().sum(),
        lambda w, x: (w / w.norm() * x).sum(),
        lambda w, x: (w / w.norm(dim=1, keepdim=True) * x).sum(),
    ):
        assert torch.allclose(stepped(BranchlessAdamP, loss), stepped(AdamP, loss), atol=1e-5)


def test_an_encoder_is_pre_trained_tuned_twice_and_distilled(train, corpora, encoder, tmp_path):
    language, first, second, student = (tmp_path / name for name in "abcd")
    changes, said = [f"encoder={encoder}", "corpora={tiny=200}", *QUICK[1:3]], []
    tasks.train(
        recipe="clinical-language",
        changes=changes,
        corpora=corpora,
        output=language,
        report=said.append,
    )
    before, *_, after = (float(line.split()[-1]) for line in said)
    assert after > before

    adapted = f"network.embedder.encoder={language}"
    assert train("roberta-bc5cdr", first, adapted, "schedule.epochs=6")["test", "entity F1"] > 0.9
    train("roberta-ncbi", second, adapted, f"embedder_from={first}")
    fewer = adapted, f"embedder_from={first}", "network.embedder.top_layers=1"
    with pytest.raises(SidewatchError, match="tuned more layers"):
        train("roberta-ncbi", tmp_path / "fewer", *fewer)
    learning = "distilled-maccrobat", student, adapted, "unlabelled={chatty=100}"
    assert train(*learning, f"teacher={first}")["test", "entity F1"] > 0.9
    with pytest.raises(SidewatchError, match="teacher finds 'Disease'"):
        train(*learning, f"teacher={second}")


def test_a_language_model_never_reads_the_texts_that_are_tested(corpora, tmp_path):
    job = Job(output=tmp_path, corpora=corpora)
    tested = public("chatty", job).test

    texts = set(sampled({"tiny": 1000}, job, Random(0), tested))

    assert texts == {e.text for e in public("tiny", job).train} - {e.text for e in tested}


def test_episodes_tune_the_odds_of_new_relations_alone(train, tagger, tmp_path):
    described = "descriptions={causes='[statin] caused {rash}', treats='[statin] cured {rash}'}"
    changes = [f"tagger={tagger}", "others=[]", "held_out=[]", "relations={}", described]
    changes += ["tuned_on=['treats']", "episodes.each_epoch=10", "network.embedder.encoder=ENCODER"]
    train("episodic-relations", tmp_path, *changes)

    model = load_model(Settings(model=str(tmp_path)))
    assert list(model.relations) == ["causes"]
    assert [r.type for r in model.analyze(["aspirin caused rash"])[0].relations] == ["causes"]
    learnt, novelty = model.relations["causes"], model.matcher.novelty
    assert novelty.shift
    assert novelty.shifts([learnt, replace(learnt, description="new")]).tolist() == [
        0,
        novelty.shift,
    ]


def test_an_entailment_judge_finds_a_relation_that_it_never_learnt(
    run, train, corpora, tagger, entailment, tmp_path, monkeypatch
):
    def said_outright(_, claims, device):
        return {(text, claim): 5.0 if claim[:-1] in text else -5.0 for text, claim in claims}

    monkeypatch.setattr("sidewatch.models.research.entailment.EntailmentModel.odds", said_outright)
    changes = [f"tagger={tagger}", f"entailment={entailment}", "network.embedder.encoder=ENCODER"]
    changes += ["others=[]", "held_out=[]", "relations={}", "schedule.epochs=1"]
    changes += ["descriptions={causes='[a] caused {b}', treats='[a] cured {b}'}"]
    with pytest.raises(SidewatchError, match="needs `tuned_on`"):
        train("entailment-relations", tmp_path, *changes, "tuned_on=[]")
    changes.append("tuned_on=['treats']")
    with pytest.raises(SidewatchError, match="need unrelated pairs"):
        train("entailment-relations", tmp_path, *changes)

    def with_another_effect(e):
        cough = Mention(len(e.text) + 7, len(e.text) + 12, "effect")
        return replace(e, text=f"{e.text} today cough", entities=(*e.entities, cough))

    write_corpus(corpora / "crowded", map(with_another_effect, sentences()))
    train("entailment-relations", tmp_path / "a", *changes, "corpus=crowded")

    own = tmp_path / "own.toml"
    own.write_text('[beside]\ndescription = "[a] and {b}"\nhead = ["drug"]\ntail = ["effect"]')
    run("define-relations", own, "--model", tmp_path / "a", "--output", tmp_path / "b", rows=False)
    model = load_model(Settings(model=str(tmp_path / "b")))
    said, unsaid, chat = model.analyze(["aspirin and rash", "aspirin cured rash", "we won"])
    assert [r.type for r in said.relations] == ["beside"]
    assert all(r.score < said.relations[0].score - 0.1 for r in unsaid.relations)
    assert chat.relations == ()
    near, far = model.matcher.link_odds(["[statin] caused {rash}", "[statin] caused rash {cough}"])
    assert near > far
