from rich.cells import cell_len

from sidewatch.cli.output import print_rows


def test_columns_line_up_around_wide_characters(capsys):
    rows = [{"name": "眩晕 😵", "posts": 1_234_567}, {"name": "nausea and more", "posts": 5}]

    print_rows(rows, "table", ["name", "posts"])

    heading, rule, *lines = capsys.readouterr().out.splitlines()
    assert heading == "name                  posts"
    assert lines == ["眩晕 😵           1,234,567", "nausea and more           5"]
    assert cell_len(rule) == len(heading)


def test_a_long_text_wraps_and_loses_no_word(capsys):
    print_rows([{"id": "a", "text": "dizzy " * 100}], "table", ["id", "text"])

    printed = capsys.readouterr().out
    assert printed.count("dizzy") == 100
    assert max(map(len, printed.splitlines())) <= 160
