from click.testing import CliRunner
from wcwidth import wcswidth

from sidewatch.cli import sidewatch
from sidewatch.cli.help import TASKS
from sidewatch.cli.tables import table_lines


def test_help_gives_every_command_one_whole_line_under_its_task():
    lines = CliRunner().invoke(sidewatch, ["--help"], terminal_width=80).stdout.splitlines()
    assert sorted(name for task in TASKS.values() for name in task) == sorted(sidewatch.commands)
    for commands in TASKS.values():
        for name, summary in commands.items():
            assert [name, summary] in [line.split(maxsplit=1) for line in lines]


def test_a_wide_table_wraps_its_text_and_keeps_ids_whole():
    text = "so \x1b[31mdizzy 😵 " * 40
    rows = [{"id": "c" + "0" * 16, "n": 1234, "text": text}, {"id": "x", "n": 5}]
    lines = list(table_lines(rows, ["id", "n", "text"]))
    assert max(map(wcswidth, lines)) <= 160
    assert lines[2].startswith("c0000000000000000   1,234   so")
    assert lines[-1] == "x                       5"
    assert ("".join(lines).count("😵"), "\x1b" in "".join(lines)) == (40, False)
