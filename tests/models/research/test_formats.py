import csv

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.training.examples import Example, Link, Mention, read_split
from sidewatch.training.formats import read_annotated, write_annotated


def wordings(example):
    return [
        (" ".join(example.text[a:b] for a, b in m.spans or [(m.start, m.end)]), m.type)
        for m in example.entities
    ]


def published(shared, corpus):
    splits = (read_split(shared / "corpora" / corpus, split) for split in ("train", "dev", "test"))
    return {example.id: example for split in splits for example in split}


def triples(example):
    ends = [(m.start, m.end) for m in example.entities]
    return {(link.type, ends[link.head], ends[link.tail]) for link in example.relations or ()}


@pytest.mark.parametrize(
    ("sample", "corpus"),
    [
        ("maccrobat_brat", "maccrobat"),
        ("pubtator/ncbi_disease.txt", "ncbi_disease"),
        ("pubtator/bc5cdr.txt", "bc5cdr"),
    ],
)
def test_native_files_give_what_the_corpus_holds(shared, sample, corpus):
    expected = published(shared, corpus)
    examples = read_annotated(shared / "formats/corpora" / sample)

    assert len(examples) > 1
    for example in examples:
        assert sorted(wordings(example)) == sorted(wordings(expected[example.id]))
        assert triples(example) == triples(expected[example.id])


def test_cadec_keeps_its_discontinuous_spans(shared):
    [post] = read_annotated(shared / "formats/corpora/invented/cadec")

    assert ("Pain in my shoulders", "ADR") in wordings(post)


def test_micromed_is_joined_to_its_tweets(shared):
    tweets = read_annotated(shared / "formats/corpora/invented/micromed/annotations.linejson")

    assert list(map(wordings, tweets)) == [
        [("sertraline", "Pharmacological_Substance"), ("nausea", "Symptom")],
        [("asthma", "Disease")],
        [],
    ]


def test_conll_converts_to_a_csv_that_reads_back(run, shared, tmp_path):
    source, table = shared / "formats/corpora/conll/ncbi_disease.tsv", tmp_path / "words.csv"
    run("convert", source, "--output", table, rows=False)

    with table.open() as file:
        tags = [(row["word"], row["tag"]) for row in csv.DictReader(file)]
    assert tags[8:10] == [("adenomatous", "B-Disease"), ("polyposis", "I-Disease")]
    before, after = ([w for e in read_annotated(p) for w in wordings(e)] for p in (source, table))
    assert before == after


def test_conll_takes_other_schemes_and_windows_line_ends(tmp_path):
    path = tmp_path / "words.conll"
    path.write_bytes(
        b"\xef\xbb\xbf-DOCSTART- O\r\n\r\nflu N S-X\r\nbad A I-X\r\ncold N E-X\r\n. . O\r\n"
    )

    assert list(map(wordings, read_annotated(path))) == [[("flu", "X"), ("bad cold", "X")]]


@pytest.mark.parametrize(("tag", "name"), [("S-X", "X"), ("U-X", "X"), ("B", "Entity")])
def test_conll_may_begin_with_a_tag_of_any_scheme(tmp_path, tag, name):
    path = tmp_path / "words.txt"
    path.write_text(f"flu {tag}\nagain O\n")

    assert list(map(wordings, read_annotated(path))) == [[("flu", name)]]


def test_every_micromed_file_of_a_folder_is_read(tmp_path):
    (tmp_path / "tweets.tsv").write_text("1\tflu\n2\tcold\n")
    for number in (1, 2):
        (tmp_path / f"{number}.linejson").write_text(f'{{"tid": {number}}}')

    assert [tweet.text for tweet in read_annotated(tmp_path)] == ["flu", "cold"]


def test_a_table_saved_by_pandas_or_r_keeps_its_gaps(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("text,label,adr\na,flu,NA\nb,NA,1.0\nc,NA,\n")

    assert read_annotated(path) == [Example("a", label="flu"), Example("b", adr=True)]


def test_brat_is_written_and_read_back_even_with_windows_line_ends(tmp_path):
    entities = Mention(3, 13, "Sign", negated=True), Mention(20, 27, "Drug")
    example = Example(
        "No chest\npain after aspirin", "../x", entities=entities, relations=(Link("after", 0, 1),)
    )
    write_annotated([example], tmp_path / "brat")
    for path in (tmp_path / "brat").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    [back] = read_annotated(tmp_path / "brat")
    assert (back.text, back.entities, back.relations) == (example.text, entities, example.relations)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ann", "T1\tDrug 1 8\taspirin\n", "T1's offsets do not point at 'aspirin'"),
        ("a.ann", "T1\tDrug zero\n", "is not like"),
        ("b.ann", "", "no b.txt beside it"),
        ("c.tsv", "a\tO\nb\tmaybe\n", "line 2 needs a word and a tag"),
        ("d.txt", "1|t|Title\n1\t0\t99\tTitle\tX\n", "line 2: its offsets"),
        ("e.csv", "text,adr\nhello,perhaps\n", "line 2: adr is 'perhaps'"),
        ("f.csv", "text\nhello\n", "needs rows under"),
        ("g.linejson", '{"tid": 1}', "needs its tweets in"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / "a.txt").write_text("aspirin helps")
    (tmp_path / name).write_text(content)

    with pytest.raises(SidewatchError, match=cause):
        read_annotated(tmp_path / name)
