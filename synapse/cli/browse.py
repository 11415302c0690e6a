"""The `models` command: the browser at a terminal, and a table anywhere else."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synapse.cli.flags import AsJson, ConfigPath
from synapse.cli.output import put, put_json, say, table
from synapse.errors import BadInput
from synapse.extras import has_extra, install_line

if TYPE_CHECKING:
    from synapse.config import Config

app = typer.Typer()


@app.command()
def models(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[FILTER]...", help="Keep the models that match every word.")
    ] = None,
    ping: Annotated[
        bool, typer.Option("--ping", help="Make one tiny real call to each model named. Default: your own panel.")
    ] = False,
    value: Annotated[bool, typer.Option("--value", help="The best for the price first.")] = False,
    json: AsJson = False,
    config: ConfigPath = None,
) -> None:
    """Browse the models you can reach: price, context, score, and what they have cost you."""
    from synapse.config import load_config

    settings, text = load_config(config), " ".join(words or ())
    if ping:
        _ping(settings, _to_ping(settings, config, words or []), json)
    elif json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        _list(settings, text, value, json)
    elif has_extra("tui"):
        from synapse.tui import launch

        launch(config, text, value)
    else:
        _list(settings, text, value, json)
        say(f"For the browser: {install_line('tui')}")


def _list(config: "Config", text: str, value: bool, json: bool) -> None:
    import asyncio

    from synapse.catalog import scores
    from synapse.setup import browser

    for fault in asyncio.run(browser.refresh(config)):
        say(fault)
    groups = (browser.by_value if value else browser.by_provider)(browser.matching(browser.known(config), text))
    found = [model for group in groups.values() for model in group]
    if json:
        put_json({"models": found, "credit": scores.CREDIT})
    elif found:
        put(table([[title.upper() for title in browser.TITLES], *(model.cells() for model in found)]))
        say(f"{browser.LEGEND}\n{scores.CREDIT}")
    else:
        say(f'No model matches "{text}".' if text else "No model found. To see why, run: synapse doctor")


def _ping(config: "Config", names: list[str], json: bool) -> None:
    import asyncio

    from synapse.catalog.health import Health
    from synapse.setup import browser

    async def ping_all(names: list[str]) -> list[Health]:
        return await asyncio.gather(*(browser.ping(config, name) for name in names))

    results = asyncio.run(ping_all(names))
    if json:
        put_json([{**vars(one), "status": one.status} for one in results])
    else:
        put(table([("MODEL", "PING"), *((one.name, browser.explain(one)) for one in results)]))
    if any(one.cause for one in results):
        raise typer.Exit(1)


def _to_ping(config: "Config", path: Path | None, words: list[str]) -> list[str]:
    """Models by their whole names: a filter could match thousands, and each ping is paid for."""
    from synapse.api import check_models

    try:
        named = check_models(words or [*(config.models or ["auto"]), *filter(None, [config.lead])], path)
    except BadInput as error:
        raise BadInput(f"{error}\n--ping takes whole names, as `synapse models` lists them.") from None
    if names := list(dict.fromkeys(name for name in named if name != "file")):
        return names
    raise BadInput("a file seat calls no model, so there is nothing to ping. Name a model.")
