"""The choice that a seat made. A recipe lists its choices mildest first, and the mildest counts only if unconditional.

The form of the reply decides wherever it can, because a seat may write in any language. In doubt there is no choice,
which holds the gate.
"""

import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

from synapse.consensus.positions import choice_of
from synapse.text import WORD_END, prose_lines

_STRUCK_OUT = re.compile(r"(~~?)[^~\n]+\1|<(s|del|strike)>[^<]*</\2>|(?:\[ ?\]|\( \)|[☐⬜❌✗])[^\n\[☐☑☒✅]*")
_QUOTATION = re.compile(r">(?! ?\*\*)")  # one in bold is the seat's own call-out
_NOISE = re.compile(r"\[[x✓✔]\]|\(x\)|display: ?block|(?<=accept)ed\b|(?<=be block)ed\b")
_LABEL = re.compile(r"\W*+(?!not?\b|never\b)\w+(?: \w+)?\W{0,3}:")
_CLOSED = re.compile(r"[^\w,(?/\n]*?(?:$|[:;!。\n—–]|\.(?!\.)|- )")
"""What follows a choice that stands alone: the end, or a mark that sets the reason apart."""
_BECAUSE = r"[\s,(]*(?:(?:because|since|weil|denn|car|parce|porque|perché|pois|потому|так как)\b|因为)"
_REASON = re.compile(
    rf"{_BECAUSE}|[\s,(]*(?:(?:as|the|this|it|i|no|nothing|all|looks|lgtm|with no|without|tests|clean|low|safe|correct"
    r"|da|der|die|das|keine|l[ae]s?|el|il|всё|изменени\w)\b|没有|无|問題な)"
)
_PROVISO = (
    r"\b(?:(?:provided|providing) (?:that|you|the)|(?:as|so) long as|on condition|(?:contingent|conditional) (?:up)?on"
    r"|sofern|vorausgesetzt|à condition|siempre que|a condizione|mits|при условии)\b|前提"
)
_IF = (
    rf"(?:{_PROVISO}|\b(?:if(?! anything)|once(?!-)|unless|until|assuming|as soon as|subject to|conditional(?:ly)?"
    r"|only after|sobald|wenn|falls|nachdem|si(?! tratta)|une fois|una vez|desde que|если|после)\b|如果)"
)
_BUT = r"(?:\b(?:but|however|except|aber|mais|pero|но)\b|但)"
_LIMIT = (
    r"(?:not yet|otherwise|only with|with (?:\w+ )?(?:reservations|conditions|changes|fixes)|pending (?:an?|the))\b"
)
_CONDITION = re.compile(
    rf"^\W*+(?:{_BUT}|{_LIMIT}|(?:only )?(?:{_IF}|(?:after|when)\b)[^,]*$)|{_PROVISO}|{_IF} you (?:fix|add|remove)"
    rf"|(?:{_IF}|(?:^|,|fine|good|merge)\W?(?:after|when)\b)[^,]{{0,200}} (?:is|are) (?:fixed|addressed)"
    r"|^(?!.*\b(?:no|not|nothing|none)\b).*\b(?:must|needs?)\b[^,]{0,80} before merg|(?:修复.{0,20}后|[すれ]れば)\W*$"
)
"""A reason that is a condition. In "if it is empty, the check fails", the condition is about the code."""
_SUPPOSING = re.compile(rf"{_IF}|\b(?:would|could|might|otherwise)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[。\n]")
_RETRACTS = r"\bi (?:can ?not|can['’]t|no longer|(?:withdraw|retract|take back) (?:my|the|that))"
_CHANGE = (
    r"(?:(?:verdict|position|vote|choice|decision|recommendation|answer|mind)(?: from \w+)? (?:is|to|should be|becomes)"
    r"|\bi(?: (?:\w+ )?(?:choose|recommend|say|vote|must))?\b|make (?:that|it)|\b(?:change|switch)\w* (?:this |it )?to"
    r"|(?:on reflection|on second thoughts?|actually),? (?:i would|i['’]d|(?:this|it) (?:should|must) be))"
)


def verdict_of(position: str | None, replies: Sequence[str], choices: Sequence[str]) -> str | None:
    """`replies` are the reply that holds the position and the seat's later ones, any of which may correct it."""
    if not choices:
        return None
    lines = [line for reply in replies for _, line in prose_lines(_folded(reply)) if not _QUOTATION.match(line)]
    opening = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    names = [_folded(choice) for choice in choices]
    stated = _stated(_folded(position) if position else opening, names)
    sentences = _SENTENCE_END.split("\n".join(lines))
    retracts = re.compile(rf"{_RETRACTS} \W*{re.escape(names[0])}").search
    if stated == names[0] and any(retracts(sentence) and not _SUPPOSING.search(sentence) for sentence in sentences):
        stated = None
    named = {stated, *(name for name in _corrections(sentences, names) if name != names[0])}
    return next((choice for choice in reversed(choices) if _folded(choice) in named), None)


def _folded(text: str) -> str:
    return _NOISE.sub("", _STRUCK_OUT.sub("", normalize("NFKC", text).casefold()))


def _any_of(names: Sequence[str]) -> str:
    return rf"(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))}){WORD_END}"


def _stated(position: str, names: list[str]) -> str | None:
    position = re.sub(r"[*`\"“”]|\b_+|_+\b|^\W*i (?:recommend |vote |choose )?", "", position)
    if not choice_of(position, names) and (label := _LABEL.match(position)):
        position = position[label.end() :]
    if not (first := choice_of(position, names)):
        return None
    rest, name = position.partition(first)[2], _any_of(names)
    if others := re.match(rf"(?:(?:[ /|,→>-]|or |to )++{name})+(?! \w)", rest):  # as in "revise/block"
        return max([first, *re.findall(name, others[0])], key=names.index)
    if first != names[0] or not _hedged(rest, strict=first == "accept"):
        return first
    severer = [one for one in re.findall(rf"\b{name}", rest) if one != first]
    return max(severer, key=names.index, default=None) if first == "accept" else None


def _hedged(rest: str, strict: bool) -> bool:
    """Whether what follows the choice limits it. If `strict`, words that run on from it must be seen to be a reason."""
    if closed := _CLOSED.match(rest) or re.match(_BECAUSE, rest):
        return bool(_CONDITION.search(_SENTENCE_END.split(rest[closed.end() :].strip())[0]))
    clause, *_ = re.split("[:;]", sentence := _SENTENCE_END.split(rest)[0])
    limited = re.search(rf"{_IF}|{_BUT}|\b(?:after|when|provided)\b", clause)
    return bool(limited or _CONDITION.search(sentence[len(clause) :]) or (strict and not _REASON.match(rest)))


def _corrections(sentences: list[str], names: list[str]) -> Iterator[str]:
    """Choices given as a verdict: alone, after a short label, in bold at a sentence's end, or as a change of mind."""
    name = rf"[\s*_`\"“]{{0,9}}+(?P<name>{_any_of(names)})"
    end = r"[*_`\"”]*+(?:\W*$|:(?!\W*(?:none|n/a|nothing)\W*$)|\s*[—–]| - |\s(?:because|since|until|instead)\b)"
    labelled = re.compile(
        rf"^\W*+(?:[^\s:]+(?: [^\s:]+){{0,4}} ?[:—–→=]|(?:\w+ )?verdict\W*\|){name}(?:{end}|[*_`]*+(?:,| \())"
    )
    alone = re.compile(rf"^\W*+(?:\w+(?: \w+){{0,2}},)?{name}{end}")
    stressed = re.compile(rf"(?<!` )\*\*{name}\W*\*\*\W*$")
    changed = re.compile(rf"{_CHANGE}(?: now| a)?{name}(?:{end}|,| this\b| it\b)")
    for sentence in sentences:
        found = next(filter(None, (form.search(sentence) for form in (labelled, alone, stressed, changed))), None)
        if found and not _SUPPOSING.search(re.sub(_CHANGE, "", sentence[: found.start("name")])):
            yield found["name"]
