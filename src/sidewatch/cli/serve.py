"""`serve`: the web page and its JSON API."""

from contextlib import suppress
from typing import Any

import click

from sidewatch.cli import options
from sidewatch.cli.output import say


@click.command()
@options.db
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any but a loopback address needs an account or SIDEWATCH_WEB_TOKEN.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, metavar="PORT"
)
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser.")
@options.analyser
@options.known_effects
def serve(host: str, port: int, open_browser: bool, **given: Any) -> None:
    """Browse counts, review signals and cases, and manage subscriptions in a browser.

    It can run beside `watch` or `replay` on the same store. The API is described at /api/docs.
    Until there is an account or SIDEWATCH_WEB_TOKEN, the link that it prints is the way in.
    """
    from sidewatch.agents.runtime.logs import configure_logs
    from sidewatch.dashboards import server
    from sidewatch.settings import Settings

    def announce(links: server.Links) -> None:
        say(f"Sidewatch is at {links.to_print} (Ctrl-C stops it)")
        if open_browser:
            click.launch(links.to_open)

    settings = Settings.load(**given)
    configure_logs(settings)
    with suppress(KeyboardInterrupt):
        server.serve(settings, host, port, announce)


COMMANDS = [serve]
