import bz2
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.records import Post, Rejection
from sidewatch.streams.dumps.stream import zstd
from tests.streams.dumps.helpers import ISO, TWITTER_TIME, causes, lines, read, texts

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def ids(events):
    return [event.id for event in events if isinstance(event, Post)]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compression_is_told_by_content_and_may_come_in_several_streams(saved, compress):
    assert ids(read(saved(compress(lines(1)) + compress(lines(1, 1)), "a.txt"))) == ["p0", "p1"]


def test_reddits_two_gibibyte_window(saved):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    data = packer.compress(lines(2)) + packer.flush()
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(data)
    assert ids(read(saved(data))) == ["p0", "p1"]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_cut_off_download_gives_what_it_has_and_says_so(saved, compress):
    events = read(saved(compress(lines(100)) + compress(lines(100, 100))[:-20]))
    assert len(ids(events)) >= 100
    assert "cut off" in causes(events)[-1]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members))])
def test_one_corrupt_member_costs_only_itself_and_nothing_goes_to_disk(saved, pack, monkeypatch):
    good = bz2.compress(lines(1))
    members = {
        "../00.json.bz2": good,
        "01.json.bz2": good[:20] + bytes(20) + good[40:],
        "02.zip": zipped({"inner.csv": f"id,date,text\np1,{ISO},hello"}),
        "README.txt": b"About these files",
        "__MACOSX/._02.zip": bytes(50),
    }
    path = saved(pack(members), "inside/archive")
    monkeypatch.chdir(path.parent)

    first, rejection, last = read(path)

    assert (first.id, last.id) == ("p0", "p1")
    assert rejection.source == f"{path}:01.json.bz2" and "damaged" in rejection.cause
    assert [*path.parents[1].rglob("*")] == [path.parent, path]


def test_a_damaged_tar_header_is_not_taken_for_the_end(saved):
    data = tarred({name: lines(1, n) for n, name in enumerate(["a", "broken", "c"])})
    events = read(saved(data.replace(b"broken", b"BROKEN")))
    assert ids(events) == ["p0", "p2"] and "damaged header" in causes(events)[0]


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_personal_archive_gives_whole_posts_and_no_private_messages(saved, as_zip):
    long = "Day three on the new tablets & " + "still no sleep, " * 30

    def script(name, *records):
        return f"window.YTD.{name} = {json.dumps(records, indent=2)}"

    def tweet(number, text):
        return {"id_str": str(number), "full_text": text, "created_at": TWITTER_TIME}

    cut = "@friend Day three on the new tablets &amp; still no… https://t.co/x"
    note = {"noteTweet": {"createdAt": ISO, "core": {"text": long}}}
    members = {
        "Your archive.html": "<html>",
        "data/direct-messages.js": script("direct_messages.part0", tweet(9, "private")),
        "data/note-tweet.js": script("note_tweet.part0", note),
        "data/tweet-part1.js": script("tweet.part1", tweet(1, "unwrapped")),
        "data/tweets.js": script("tweets.part0", {"tweet": tweet(2, cut)}),
        "data/tweets_media/2-a.jpg": "not a post",
    }
    files = [saved(content, f"archive/{name}") for name, content in members.items()]
    assert texts(saved(zipped(members)) if as_zip else files[0].parent) == ["unwrapped", long]


@pytest.mark.parametrize("content", [lines(2), zipped({"a": gzip.compress(lines(2))})])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert ids(read("-")) == ["p0", "p1"]


def test_a_stray_file_in_a_folder_is_set_aside(saved):
    saved(bytes(range(256)) * 20, "dumps/a.bin")
    stray, post = read(saved(lines(1), "dumps/deeper/b.jsonl").parents[1])
    assert isinstance(stray, Rejection) and post.id == "p0"


def test_packing_past_the_limit_is_refused(saved):
    data = lines(1)
    for _ in range(7):
        data = gzip.compress(data)
    with pytest.raises(SidewatchError, match="limit of 6 layers"):
        read(saved(data))


@pytest.mark.parametrize("opening", [b"", b'{"text": "', lines(1) + b'{"text": "', b"date,text\n"])
def test_a_record_without_end_is_refused_without_being_read(saved, opening):
    endless = zstd.compress(opening) + zstd.compress(b"x" * (1 << 24)) * 1_000
    try:
        cause = causes(read(saved(endless)))[0]
    except SidewatchError as error:
        cause = str(error)
    assert "limit of 16 MiB" in cause


@pytest.mark.parametrize(
    "content",
    [
        *(b"", b"\n\n", b"[]", b"Dear reader,\nthis is a letter.\n", b'{"name": "a"}\n' * 3),
        *(
            bytes(5_000),
            gzip.compress(b"", mtime=0),
            zipped({}),
            zipped({"a": lines(9)})[:-30],
            b"PAR1 no",
        ),
    ],
)
def test_a_file_with_nothing_readable_fails_before_any_other_is_read(saved, content):
    with pytest.raises(SidewatchError, match="second"):
        read([saved(lines(1), "first"), saved(content, "second")])
