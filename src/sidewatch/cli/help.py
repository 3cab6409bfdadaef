"""`sidewatch --help`: the commands by task, the everyday ones first."""

import click

TASKS = {
    "Get started": {
        "demo": "See it work on six simulated weeks.",
        "analyze": "Show the reactions, drugs and symptoms in posts.",
        "serve": "Open the web page.",
    },
    "Bring posts in": {
        "replay": "Count the posts in files.",
        "watch": "Count live posts, and alert subscribers.",
    },
    "Review cases": {
        "listing": "List cases, serious ones first, or export them.",
        "review": "Show, confirm, reject or correct a case.",
        "e2b": "Write confirmed cases as E2B(R3) safety reports.",
    },
    "Follow counts and signals": {
        "counts": "Show posts and personal reports over time.",
        "evidence": "Show the posts behind a count.",
        "signals": "List the rises above the expected level.",
        "triage": "Record a decision on a signal.",
        "export": "Write a signal with its counts and posts.",
        "disproportionality": "Rank drug-effect pairs by PRR, ROR, IC and EBGM.",
        "report": "Write an HTML report to share or print.",
        "subscribe": "Get alerts by e-mail, chat or webhook.",
    },
    "Look after your data": {
        "datasets": "List the store's datasets.",
        "read": "Show how a file's records are understood.",
        "filter": "Keep only a file's medical posts.",
        "rejected": "List the records that were set aside.",
        "collected-by": "Say which drug names a file was searched by.",
        "unlinked": "List common words that the vocabulary lacks.",
        "rescore": "Analyse stored posts again with a new model.",
        "backup": "Copy the store, even while it is in use.",
        "restore": "Make a new store from a backup.",
        "delete-dataset": "Delete a dataset and all that belongs to it.",
    },
    "Improve the model": {
        "labels": "Export reviewed cases as training labels.",
        "uncertain": "Export the texts that a model is least sure of.",
        "train": "Train a model on your labels.",
        "evaluate": "Score a model on labelled posts.",
        "convert": "Convert an annotated corpus for training.",
    },
    "Read the literature": {
        "cases": "Gather and search published case reports.",
        "extract": "List the clinical entities in documents.",
        "classify": "Suggest a specialty or a disease for a text.",
        "define-relations": "Make a model of relations that you define.",
    },
    "Run a service": {
        "account": "Manage who may sign in to the web page.",
        "tick": "Check for silent collectors, and deliver alerts.",
        "collect": "Send posts to Kafka.",
        "worker": "Analyse and store the posts from Kafka.",
        "dead-letters": "Handle the messages that workers set aside.",
        "migrate": "Create or upgrade the store's tables.",
        "grafana": "Install the dashboards in Grafana.",
    },
}


class CommandsByTask(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        placed = {name for commands in TASKS.values() for name in commands}
        others = {
            name: command.get_short_help_str(formatter.width)
            for name, command in self.commands.items()
            if name not in placed and not command.hidden
        }
        width = max(map(len, self.commands))
        for task, commands in (TASKS | {"Other": others}).items():
            rows = [
                (name.ljust(width), commands[name]) for name in commands if name in self.commands
            ]
            if rows:
                with formatter.section(task):
                    formatter.write_dl(rows)
