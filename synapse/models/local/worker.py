"""The child process of the `local` seat: it fetches a model, loads it and answers calls.

Each line on stdin is a JSON request, the first naming the model. Each gets `progress` lines, then `done` or `error`.
"""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil

from synapse.files import MB
from synapse.models.base import CallError, Cause, Notify
from synapse.models.causes import failure, redacted

FILES = ["*.safetensors", "*.json", "*.jinja"]
"""Weights and settings, never a model's Python or pickles. mistralrs runs no code that comes with a model."""
PROGRESS_SECONDS = 3
NAME_FIX = "Name a chat model with safetensors weights, as local:OWNER/NAME on Hugging Face or local:FOLDER."


class LoadedModel:
    def __init__(self, source: str, notify: Notify) -> None:
        from mistralrs import Runner, Which

        folder = Path(source) if Path(source).is_absolute() else _download(source, notify)
        _check_weights(source, sum(file.stat().st_size for file in folder.glob("*.safetensors")))
        notify("loading the model")
        which: Any = Which.Plain(model_id=str(folder))
        try:
            # Each cached prefix can take most of a gigabyte.
            self._runner = Runner(which, in_situ_quant="Q8_0", prefix_cache_n=1)
        except ValueError as error:
            raise CallError(Cause.FAILED, f"cannot load {source}: {_gist(error)}", NAME_FIX) from None

    def answer(self, request: dict[str, Any], notify: Notify) -> dict[str, Any]:
        from mistralrs import ChatCompletionRequest

        schema = request["schema"]
        if schema:
            # If the grammar allows any amount of white space, a small model can fill its whole reply with it.
            schema["x-guidance"] = {"whitespace_flexible": False}
        chat = ChatCompletionRequest(
            model="default",
            messages=request["messages"],
            max_tokens=request["max_tokens"],
            grammar=json.dumps(schema) if schema else None,
            grammar_type="json_schema" if schema else None,
            temperature=0.4,
            top_k=40,
            top_p=0.9,
            frequency_penalty=0.1,
            enable_thinking=False,
            stream=True,
        )
        notify("reading the brief")
        text, report = "", _seldom(notify)
        chunks: Any = self._runner.send_chat_completion_request(chat)
        for chunk in chunks:
            text += chunk.choices[0].delta.content or ""
            report(f"writing: {len(text.split())} words")
        return {
            "text": text,
            "tokens_in": chunk.usage.prompt_tokens,
            "tokens_out": chunk.usage.completion_tokens,
            "cut_off": chunk.choices[0].finish_reason == "length",
        }


def _download(name: str, notify: Notify) -> Path:
    """The model's folder in the Hugging Face cache. One that is already there needs no network."""
    from huggingface_hub import errors, snapshot_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    fetch: Callable[..., Any] = partial(snapshot_download, name, allow_patterns=FILES, ignore_patterns=["*/*"])
    report = _seldom(notify)

    class Progress(tqdm):  # type: ignore[misc]
        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n:
                report(f"downloading {name}: {self.n / MB:,.0f} of {size / MB:,.0f} MB")

    try:
        try:
            return Path(fetch(local_files_only=True))
        except errors.LocalEntryNotFoundError:
            files = fetch(dry_run=True)
        _check_weights(name, sum(file.file_size for file in files if file.filename.endswith(".safetensors")))
        size = sum(file.file_size for file in files if file.will_download)
        notify(f"downloading {name}: {size / MB:,.0f} MB, needed only once")
        folder = Path(fetch(tqdm_class=Progress))
        _remove_partial_files(folder.parents[1] / "blobs")
        return folder
    except CallError:
        raise
    except Exception as error:
        reason = error.__cause__ if isinstance(error, errors.DryRunError) and error.__cause__ else error
        if isinstance(reason, errors.GatedRepoError):
            fix = "Accept its terms on Hugging Face, then run: hf auth login"
            raise CallError(Cause.NO_ACCESS, f"{name} is gated", fix) from None
        refused = isinstance(reason, errors.HfHubHTTPError) and reason.response.status_code in (401, 403, 404)
        if refused or isinstance(reason, errors.HFValidationError):
            detail = f"{name} is neither a folder nor a model that Hugging Face offers you"
            raise CallError(Cause.UNKNOWN_MODEL, detail, NAME_FIX) from None
        fix = "Check the network and the free disk space, then try again."
        raise CallError(Cause.FAILED, f"cannot download {name}: {_gist(reason)}", fix) from None


def _remove_partial_files(blobs: Path) -> None:
    """A download that was stopped can leave gigabytes behind. Remove each part whose whole file has arrived."""
    for part in blobs.glob("*.incomplete"):
        whole = blobs / part.name.partition(".")[0]
        if whole.exists():
            part.unlink(missing_ok=True)


def _check_weights(name: str, size: int) -> None:
    if not size:
        raise CallError(Cause.UNKNOWN_MODEL, f"{name} has no .safetensors weights", NAME_FIX)
    needed = size / 2  # The 16-bit weights are loaded as 8-bit ones.
    memory = psutil.virtual_memory().total
    if needed > memory:
        detail = f"{name} needs over {needed / MB:,.0f} MB of memory, and this machine has {memory / MB:,.0f} MB"
        raise CallError(Cause.FAILED, detail, "Name a smaller model.")


def _seldom(notify: Notify) -> Notify:
    """A `notify` that passes on one line every few seconds, and drops the rest."""
    last = time.monotonic()

    def report(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            notify(line)

    return report


def _gist(error: BaseException) -> str:
    return redacted(str(error).strip().partition("\n")[0]) or type(error).__name__


def _explain(error: BaseException) -> CallError:
    if isinstance(error, CallError):
        return error
    if limit := re.search(r"sequence length is greater than (\d+)", str(error)):
        return failure(Cause.TOO_LONG, f"it holds {limit[1]} tokens")
    return failure(Cause.FAILED, _gist(error))


def main() -> None:
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The libraries log to stdout, which would mix with the messages to the parent.
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def send(**message: object) -> None:
        parent.write(json.dumps(message) + "\n")
        parent.flush()

    def notify(line: str) -> None:
        send(progress=line)

    def listen() -> None:
        try:
            for line in sys.stdin.buffer:
                requests.put(json.loads(line))
        finally:
            os._exit(0)  # The pipe closes when the parent ends, even if it was killed.

    threading.Thread(target=listen, daemon=True).start()
    model = None
    while request := requests.get():
        try:
            if model:
                send(done=model.answer(request, notify))
            else:
                model = LoadedModel(request["source"], notify)
                send(done={})
        except BaseException as error:  # A Rust panic is not an Exception.
            explained = _explain(error)
            send(error=[explained.cause, explained.detail, explained.fix])


if __name__ == "__main__":
    main()
