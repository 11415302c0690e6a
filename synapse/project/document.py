"""A named piece of text that goes into a brief: an attachment or a selected file."""

import msgspec


class Document(msgspec.Struct, frozen=True):
    name: str
    text: str
