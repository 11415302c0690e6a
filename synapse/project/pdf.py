"""The text of an attached PDF."""

import io
import logging


def pdf_text(data: bytes, limit: int) -> str:
    """Each page's text under its number. Reading stops past `limit`. A ValueError says why there is no text."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each flaw that it reads past
    pages, size = [], 0
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            pages.append(page.extract_text().strip().encode(errors="replace").decode().replace("\0", ""))
            if (size := size + len(pages[-1])) > limit:
                break
    except (FileNotDecryptedError, DependencyError):
        raise ValueError("an encrypted PDF, which first has to be saved without its protection") from None
    except Exception:  # pypdf fails in many ways on a broken file
        raise ValueError("a damaged PDF, which first has to be exported again") from None
    if not any(pages):
        raise ValueError("a scanned PDF with no text, which first has to go through OCR, such as ocrmypdf")
    return "".join(f"[page {number}]\n{text}\n\n" for number, text in enumerate(pages, 1))
