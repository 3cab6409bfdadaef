import csv
import io
from datetime import datetime

import pytest
from openpyxl import Workbook

from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import write_csv
from sidewatch.records import Post, Rejection, Repost
from sidewatch.streams.dumps.plain import plain_record
from tests.streams.dumps.helpers import ISO, TIME, TWITTER_TIME, causes, read, texts

TEXT = "café’s coffee, then a “headache”"
CLEAN = f'id,created_at,text\n1234567,{ISO},"{TEXT}"\n1234568,{ISO},a second post here\n'
POSTS = [Post("1234567", TEXT, TIME), Post("1234568", "a second post here", TIME)]


def with_separator(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


@pytest.mark.parametrize(
    "content",
    [
        *(with_separator(separator) for separator in (",", ";", "\t", "|", ", ")),
        *(with_separator(separator).replace('"', "") for separator in ",\t|"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        CLEAN.replace("id,created_at,text", "Tweet ID, Created At ,TEXT"),
        CLEAN.replace("id,created_at,text", "Nummer,Zeitpunkt,Inhalt"),
        CLEAN.partition("\n")[2],
        f"Posts about coffee, and text,,\nExported 2021-03-05\n\n{CLEAN}",
        f"sep=;\n{with_separator(';')}",
        CLEAN.replace("1234567", "1234567.0").replace("1234568", '="1234568"'),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(saved, content):
    assert read(saved(content)) == POSTS


def test_joined_files_repeat_their_header(saved):
    assert read(saved(CLEAN * 2)) == POSTS * 2


def test_a_workbook_with_real_dates_a_title_and_a_sheet_of_notes(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Collected by the night shift"])
    sheet = workbook.create_sheet("Posts")
    for row in (["Export"], [], ["ID", "Date", "Time", "Text"]):
        sheet.append(row)
    for post in POSTS:
        sheet.append([int(post.id), TIME.date(), TIME.time(), post.text])
    workbook.save(tmp_path / "posts.xlsx")

    notes, *posts = read(tmp_path / "posts.xlsx")
    assert posts == POSTS
    assert notes.source.endswith("posts.xlsx:Sheet")


@pytest.mark.parametrize(
    "rounded", ["1.37E+18", "1,37E+18", "1370000000000000000", "1369999999999999744.0"]
)
def test_ids_that_a_spreadsheet_rounded_do_not_merge_posts(saved, rounded):
    rows = [f"{rounded};{ISO};{text}" for text in ("one", "two", "one")]
    one, two, again = read(saved("\n".join(["id;date;text", *rows])))
    assert one.id == again.id != two.id


def test_the_id_of_a_thread_does_not_merge_its_comments(saved):
    rows = [f"abc,{1614871800 + n},comment {n}" for n in range(5)]
    posts = read(saved("\n".join(["post_id,created_utc,comment_body", *rows])))
    assert len({post.id for post in posts}) == 5


def test_an_ambiguous_date_is_refused_with_the_option_that_settles_it(saved):
    path = saved("date,text\n04/03/2021 3:30 PM,hello\n")
    with pytest.raises(SidewatchError, match=r"line 2: .*04/03/2021 is ambiguous.*--day-order"):
        read(path)
    assert read(path, day_order="day-first")[0].created_at == TIME
    assert read(path, day_order="month-first")[0].created_at == TIME.replace(month=4, day=3)


@pytest.mark.parametrize(("doubtful", "plain"), [("4.3.21", "25.3.21"), ("3/4/2021", "3/25/2021")])
def test_a_later_date_shows_the_day_order(saved, doubtful, plain):
    rows = [f"{doubtful} 15:30,hello"] * 500 + [f"{plain} 15:30,hello"]
    assert read(saved("\n".join(["date,text", *rows])))[0].created_at == TIME


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date", "44259.645833333336"),
        ("date,time", "2021-03-04,3:30 PM"),
        ("date,time", "44259,15:30"),
        ("date,time", "20210304,15:30"),
        ("created_at,timezone", "2021-03-04 21:00:00 India Standard Time,+0530"),
        ("account_creation_date,tweet_time", "2010-01-01,2021-03-04 15:30"),
    ],
)
def test_times_of_spreadsheets_and_scrapers(saved, header, cells):
    assert read(saved(f"{header},tweet\n{cells},hello\n"))[0].created_at == TIME


def test_a_zone_applies_only_to_times_that_name_none(saved):
    path = saved(f"date,text\n2021-03-04 10:30,hello\n{ISO},hello\n")
    assert [post.created_at for post in read(path, timezone="America/New_York")] == [TIME, TIME]


def test_a_time_that_a_spreadsheet_rounded_is_not_believed(saved):
    assert causes(read(saved(f"date,text\n{ISO},a\n1.61E+09,b\n"))) == ["its time is not readable"]


def test_a_headerless_table_is_read_by_what_its_columns_hold(saved):
    rows = [f'"0","146781036{n}","{TWITTER_TIME}","NO_QUERY","user_{n}","a b c {n}"' for n in "123"]
    path = saved("\n".join(rows))
    assert read(path)[0] == Post("1467810361", "a b c 1", TIME, "user_1")
    assert texts(path, text_column="4") == ["NO_QUERY"] * 3


def test_a_stray_quotation_mark_does_not_swallow_the_rows_after_it(saved):
    rows = ['"so tired', "fine", 'he is 72"', '"Quoted" and more', '"open', *["plain"] * 200]
    assert texts(saved("date\ttext\n" + "".join(f"{ISO}\t{row}\n" for row in rows))) == rows


@pytest.mark.parametrize(
    ("flag", "kind"), [("t", Repost), ("TRUE", Repost), ("1", Repost), ("f", Post), ("NA", Post)]
)
def test_a_column_marks_reposts(saved, flag, kind):
    assert type(read(saved(f"date,isRetweet,text\n{ISO},{flag},hello\n"))[0]) is kind


def test_text_that_a_script_saved_as_python_bytes(saved):
    cell = "can’t\nsleep &amp; eat".encode()
    assert texts(saved(f"date,text\n{ISO},{cell}\n")) == ["can’t\nsleep & eat"]


def test_rows_that_do_not_fit_are_set_aside_with_their_lines(saved):
    path = saved(f'text,date\n"two\nlines",{ISO}\none, two,{ISO}\nfine,{ISO}\ncut of')
    assert [e.line if isinstance(e, Rejection) else e.text for e in read(path)] == [
        *("two\nlines", 4, "fine", 6)
    ]


def test_a_file_cut_off_inside_a_character_is_still_utf8(saved):
    first, last = read(saved(f"date,text\n{ISO},café\n{ISO},é".encode()[:-1]))
    assert first.text == "café" and isinstance(last, Rejection)


def test_utf8_stays_utf8_however_odd_its_words_and_despite_a_stray_byte(saved):
    content = f"date,text\n{ISO},娇糠赖秆娇糠\n{ISO},caf?\n".encode().replace(b"?", b"\xe9")
    odd, stray = read(saved(content))
    assert odd.text == "娇糠赖秆娇糠" and "--encoding" in stray.cause


def test_another_encoding_is_named_by_an_option(saved):
    path = saved(f"date,text\n{ISO},頭痛\n", encoding="shift_jis")
    assert texts(path, encoding="shift_jis") == ["頭痛"]


def test_a_text_file_is_a_post_a_line_for_analysis(saved):
    assert texts(saved("one, two\n\nthree\n", "a.txt"), text_only=True) == ["one, two", "three"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,text\n1,hello\n", {}, "--time-column"),
        (f"id,date,text\n1,{ISO},\n", {}, "text column is empty"),
        ("a,b\n1,2\n", {}, "--text-column"),
        (CLEAN, {"text_column": "words"}, "no column is named words"),
        (CLEAN, {"timezone": "Mars/Olympus"}, "No time zone"),
        (CLEAN, {"encoding": "runes"}, "No encoding"),
        (CLEAN, {"since": datetime.fromisoformat("2021-01-01")}, "need a time zone"),
        ("id,date,text\n", {}, "holds no records"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), {}, r"save it as a plain \.xlsx"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(saved, content, options, message):
    with pytest.raises(SidewatchError, match=message):
        read(saved(content), **options)


def test_a_text_keeps_its_outer_spaces_but_they_make_no_other_post(saved):
    spaced, bare = read(saved(f'date,text\n{ISO}," so dizzy "\n{ISO},so dizzy\n'))
    assert spaced.text == " so dizzy " and spaced.id == bare.id


@pytest.mark.parametrize("guard", ["x%s", "xx%s", "'%s", "'%s'", '"=""%s"""'])
def test_an_id_that_was_guarded_from_spreadsheets_matches_its_other_copies(saved, guard):
    ids = ",".join(guard % number for number in (1051983071606583296, 23539652))
    (post,) = read(saved(f"status_id,user_id,created_at,text\n{ids},{ISO},hello\n"))
    assert (post.id, post.author) == ("1051983071606583296", "23539652")


def test_authors_that_a_spreadsheet_rounded_are_not_one_author(saved):
    rows = [f"{n},1370000000000000000,{ISO},hello" for n in (11, 12)]
    posts = read(saved("\n".join(["id,user_id,date,text", *rows])))
    assert [post.author for post in posts] == [None, None]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("can<U+2019>t sleep <U+0001F635> <U+D83D>", "can’t sleep 😵 <U+D83D>"),
        ("<p>one &amp;amp;</p><p>can&#39;t</p>", "one &amp;\n\ncan't"),
    ],
)
def test_text_as_r_and_mastodon_leave_it(saved, cell, text):
    assert texts(saved(f"date,content\n{ISO},{cell}\n")) == [text]


def test_tweets_that_pandas_saved_give_their_whole_text_and_one_author(saved):
    whole = {"full_text": "it's whole\nnow", "entities": {}}
    file = io.StringIO()
    csv.writer(file).writerows(
        [
            ["created_at", "text", "user", "extended_tweet"],
            [ISO, "cut…", {"id": 7, "followers_count": 1}, whole],
            [ISO, "cut…", {"id": 7, "followers_count": 2}, None],
        ]
    )
    posts = read(saved(file.getvalue()))
    assert [(post.text, post.author) for post in posts] == [("it's whole\nnow", "7"), ("cut…", "7")]


def test_reddit_comments_and_submissions_in_one_table(saved):
    path = saved(f"created_utc,title,selftext,body\n{ISO},Title,story,\n{ISO},,,reply\n")
    assert texts(path) == ["Title\n\nstory", "reply"]


def test_comments_that_carry_only_their_threads_id_and_time_stay_apart(saved):
    rows = [f"abc,{ISO},comment {n}" for n in range(5)]
    assert len({post.id for post in read(saved("\n".join(["id,created,comment", *rows])))}) == 5


def test_the_one_column_of_dates_is_the_time_unless_it_is_the_authors(saved):
    table = "user_created,price,text,%s\n2010-01-01,45000.5,hello,%s\n"
    assert read(saved(table % ("Tweet Posted Time (UTC)", ISO)))[0].created_at == TIME
    with pytest.raises(SidewatchError, match="--time-column"):
        read(saved(table % ("likes", 3)))


def test_a_table_of_statistics_is_not_taken_for_posts(saved):
    rows = [f"Latin America and the Caribbean,2020-01-{day:02},{day}" for day in range(1, 31)]
    with pytest.raises(SidewatchError, match="--text-column"):
        read(saved("\n".join(["Region,Date,Cases", *rows])))


def test_a_csv_that_read_wrote_gives_the_same_texts(saved):
    file = io.StringIO()
    post = Post("1", "@doc a &amp; b", TIME, "-me")
    write_csv([plain_record(post)], list(plain_record(post)), file)
    assert read(saved(file.getvalue())) == [post]


def test_a_pipe_within_a_post_keeps_its_spaces(saved):
    assert texts(saved(f"date|text\n{ISO}|Flu | what to know\n")) == ["Flu | what to know"]


def test_quoted_cells_whose_own_quotation_marks_were_not_doubled(saved):
    (post,) = read(saved(f'geo;date;text;id\n;{ISO};"a "bad" day; again";"1234567"\n'))
    assert post == Post("1234567", 'a "bad" day; again', TIME)


@pytest.mark.parametrize("names", ["post_text,comment_body", "body,comment", "selftext,Comment"])
def test_a_comment_is_read_without_the_thread_beside_it(saved, names):
    path = saved(f"date,title,{names}\n{ISO},Title,story,\n{ISO},Title,story,reply\n")
    assert texts(path) == ["Title\n\nstory", "reply"]


def test_a_remark_on_a_post_is_not_its_text(saved):
    assert texts(saved(f"date,comment,tweet\n{ISO},check this,hello\n")) == ["hello"]


def test_joined_tables_that_each_count_from_one_lose_no_post_and_double_none(saved):
    rows = [f"{n},{ISO},{word} {n}" for word in ("a", "b", "a", "b") for n in range(1, 101)]
    assert len({post.id for post in read(saved("\n".join(["id,date,text", *rows])))}) == 200


def test_a_table_of_bluesky_posts_is_not_decoded(saved):
    assert texts(saved(f"uri,createdAt,text\nat://d/p/1,{ISO},a &amp; b\n")) == ["a &amp; b"]


def test_anonymous_reviewers_are_not_one_author(saved):
    names = "Anonymous", "anonymous member", "AnonymousAnn"
    rows = "".join(f"{ISO},{name},it made me dizzy\n" for name in names)
    posts = read(saved(f"date,reviewer,review\n{rows}"))

    assert [post.author for post in posts] == [None, None, "AnonymousAnn"]
    assert len({post.id for post in posts}) == 3
