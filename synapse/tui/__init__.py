"""The terminal UI: a thin front end on the Python API. Each screen has a file, imported when it is first opened."""

from pathlib import Path


def launch(config: Path | None = None, models: str | None = None, value: bool = False) -> None:
    """Open the home screen; or, given a filter as `models`, the model browser, in the provider or the value view."""
    from synapse.tui.app import SynapseApp

    app = SynapseApp(config, models, value)
    app.run()
    for session in app.stopped:
        print(f"Stopped. Finished replies are saved; continue with: synapse resume {session.handle}")
    if app.return_code:
        raise SystemExit(app.return_code)
