"""Gathers what goes into the briefs beside the problem, and lets no secret through."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from synapse.briefs.library import Library
from synapse.errors import BadInput
from synapse.files import MB
from synapse.options import Options
from synapse.project.changes import changes, outside
from synapse.project.diffs import sections
from synapse.project.document import Document
from synapse.project.revisions import describe, messages
from synapse.project.screening import Screen, some
from synapse.project.secrets import find_secret
from synapse.session.material import COMMITS, DIFF, PIPED, Material
from synapse.session.places import boundary
from synapse.session.problem import PROBLEM_LIMIT, Problem

_NOTHING_PIPED = (
    "no text came through the pipe, so there is nothing to review. Check the command that feeds it. "
    f"To review without a pipe, add: < {os.devnull}"
)


def gather(
    problem: Problem,
    options: Options,
    library: Library,
    project: Path | None,
    inherited: Material | None,
    reviewing: bool = False,
    base_name: str | None = None,
) -> tuple[Material, list[str]]:
    """The material, and a warning for whatever is masked or left out.

    `inherited` is what an earlier session hands on, and `base_name` is `--base` as it was typed.
    """
    before = inherited or Material()
    screen = Screen(project or options.here, options.base, options.allow_secrets)
    documents: dict[str, str] = {}
    subject, branch = before.subject, before.branch
    if options.base:
        documents |= _change(options.base, screen, problem, options, inherited)
        subject, branch = describe(screen.folder, options.base, base_name)
    if options.piped and (piped := screen.document(options.piped, PIPED)).strip():
        documents[PIPED] = piped
    if older := [document for document in before.attachments if document.name not in documents]:
        documents = {document.name: screen.document(document.text, document.name) for document in older} | documents
        screen.unseen += before.unseen
    for document in _attached(problem, options, screen, _room(problem, documents)):
        documents[document.name] = screen.document(document.text, document.name)
    _room(problem, documents)
    _check_diff_in(problem, screen)
    criteria, decisions = ("" if options.general else _note(library, name) for name in ("criteria.md", "decisions.md"))
    for name, text in {"the problem": problem.text, "criteria.md": criteria, "decisions.md": decisions}.items():
        screen.text(text, name, "the briefs")  # Only to name it: the session keeps the person's words whole.
    warnings = screen.notes
    if options.piped is not None and PIPED not in documents:
        if reviewing and not (documents or problem.path):
            raise BadInput(" ".join([_NOTHING_PIPED, *warnings]))
        warnings.append("No text came through the pipe, so nothing from it is attached.")
    if not options.allow_secrets:
        padded = Document(problem.name, "\n" * (problem.first_line - 1) + problem.text)
        notes = [Document(".synapse/criteria.md", criteria), Document(".synapse/decisions.md", decisions)]
        if before.earlier:
            notes.append(Document("the earlier session's decisions", "\n".join(before.earlier.decisions)))
        refuse_secrets([padded, *notes])
    attachments = [Document(name, text) for name, text in documents.items() if text or name not in (DIFF, COMMITS)]
    subject, unseen = subject or _subject(attachments), list(dict.fromkeys(screen.unseen))
    return Material(attachments, criteria.strip(), decisions.strip(), before.earlier, subject, branch, unseen), warnings


def _change(
    base: str, screen: Screen, problem: Problem, options: Options, inherited: Material | None
) -> dict[str, str]:
    """The diff and its commit messages."""
    for name in (beyond := outside(screen.folder, base)):
        if not (options.dir or problem.front.dir or inherited):
            raise BadInput(
                f"the change reaches outside this folder, to {some(beyond)}. "
                "Run this at the top of the repository, or pass --dir . to review this folder's part alone."
            )
        # Only the user's own --dir narrows what the gate answers for.
        unseen = name in inherited.unseen if inherited else not options.dir
        screen.note("Not in the diff (outside the project's folder)", name, unseen)
    diff = changes(screen.folder, base, PROBLEM_LIMIT, screen)
    if not diff and not screen.unseen:
        if inherited:
            return {}
        cause = f"no text that git tracks has changed since {base[:12]}. Check --base, or `git add` new files."
        raise BadInput(" ".join([cause, *screen.notes]))
    return {DIFF: diff, COMMITS: screen.text(messages(screen.folder, base), COMMITS, "the attachments")}


def _attached(problem: Problem, options: Options, screen: Screen, room: int) -> list[Document]:
    if not (patterns := options.files or problem.front.files):
        return []
    from synapse.project.attachments import attach

    start = options.here if options.files else problem.folder
    confine = None if options.files and not options.confined else boundary(start, options.here)
    documents = attach(patterns, start, screen, confine, room)
    if not options.allow_secrets:
        refuse_secrets(documents)
    return documents


def _check_diff_in(problem: Problem, screen: Screen) -> None:
    """The problem goes to seats as it was written, so a diff in it must hold nothing that they may not read."""
    if not (files := [part for part in sections(problem.text) if part.names]):
        return
    shown = {part.text for part in sections(screen.document("".join(part.text for part in files), problem.name))}
    private = [part.name for part in files if not (part.text in shown or part.is_binary or part.is_submodule)]
    if private and not screen.allow_secrets:
        raise BadInput(
            f"{problem.name} holds a diff with secrets or ignored files: {some(private)}. Nothing was sent. "
            "Pipe the diff beside a question, or use --base, and those parts are masked or left out."
        )


def _room(problem: Problem, documents: dict[str, str]) -> int:
    """The bytes that are left for more attachments."""
    room = PROBLEM_LIMIT - sum(len(text.encode(errors="replace")) for text in (problem.text, *documents.values()))
    if room < 0:
        raise BadInput(f"the problem and its attachments are over the limit of {PROBLEM_LIMIT / MB:g} MB. Attach less.")
    return room


def _subject(attachments: list[Document]) -> str:
    """Names the attachments, and a piped diff by the files that it changes."""
    names = []
    for document in attachments:
        changed = [part.name for part in sections(document.text) if part.name] if document.name == PIPED else []
        names += changed or [document.name]
    return some(names, most=3)


def refuse_secrets(documents: Iterable[Document]) -> None:
    for document in documents:
        if document.text and (secret := find_secret(document.text)):
            raise BadInput(
                f"{document.name}, line {secret.line}, seems to hold a secret ({secret.kind}). Nothing was sent. "
                "Remove it, or pass --allow-secrets."
            )


def _note(library: Library, name: str) -> str:
    """One of the project's notes, without its comments; nothing if only headings are left."""
    found = library.note(name)
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), found.text) if found else ""
    if not found or not re.search(r"(?m)^[ \t]*[^#\s]", text):
        return ""
    library.used[found.place] = None
    return text
