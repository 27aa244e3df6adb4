"""What WhatsApp itself writes into an exported chat: notices, and placeholders for media."""

import re

from mnemolog.ingest.chat_times import DIRECTION_MARKS

_MARK = "\u200e"  # iOS puts it before the app's own words, in every language
_SIGNS = re.compile(
    rf"{_MARK}|whatsapp|end-to-end|ende-zu-ende|extremo a extremo|ponta a ponta", re.IGNORECASE
)
_EDITED = re.compile(
    rf"(?:{_MARK}<[^<>\n]{{1,60}}>"
    r"|<[^<>\n]{0,30}(?:edited|editó|editad[ao]|bearbeitet|modifié|modificato|bewerkt|diedit)[^<>\n]{0,20}>)$"
)
_MEDIA = re.compile(
    r"<(?![a-z]+>)(?:[^\W\d]|[ '’\u0900-\u0dff]){2,50}>"  # <Media omitted>
    r"|<[^<>:]{1,20}: [^<>]{1,200}\.\w{2,5}>"  # <attached: 00000012-PHOTO.jpg>
    r"|(?:[A-Z]{3}-\d{8}-WA\d+\.\w*|.{1,200}\.\w{2,5}(?= \((?:file|Datei|archivo|arquivo|fichier|bestand) ))"
    r" \([^()]{1,40}\)"  # IMG-20250325-WA0001.jpg (file attached)
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted|null"
)
_DOCUMENT = re.compile(r".{1,200}\.\w{2,5}(?: •.{0,20})?")
_DELETED = frozenset(
    [
        *("this message was deleted", "you deleted this message", "waiting for this message"),
        *("missed voice call", "missed video call", "live location shared"),
        *("se eliminó este mensaje", "eliminaste este mensaje", "este mensaje fue eliminado"),
        *("mensagem apagada", "esta mensagem foi apagada", "você apagou esta mensagem"),
        *("diese nachricht wurde gelöscht", "du hast diese nachricht gelöscht"),
        *(
            "ce message a été supprimé",
            "vous avez supprimé ce message",
            "bu mesaj silindi",
            "bu mesajı sildiniz",
        ),
        *("данное сообщение удалено", "вы удалили данное сообщение", "تم حذف هذه الرسالة"),
    ]
)
_UNMARKED = str.maketrans("", "", DIRECTION_MARKS)


def shows_in(text: str) -> bool:
    """Whether a file's name or a line gives the app away."""
    return _SIGNS.search(text) is not None


def unmarked(text: str) -> str:
    return text.translate(_UNMARKED).strip()


def is_notice(text: str) -> bool:
    """iOS files a notice under a name. The app neither asks nor exclaims, and a poll has several lines."""
    return text.startswith(_MARK) and not any(sign in text for sign in "?!\n")


def words(text: str, has_attachment: bool) -> str:
    """What the sender wrote: the message, or the caption of its picture."""
    if has_attachment and _MARK in text:
        caption, _, placeholder = text.rpartition(_MARK)
        if "\n" not in placeholder:
            caption = unmarked(caption)
            return "" if _DOCUMENT.fullmatch(caption) and "://" not in caption else caption
    first, _, rest = unmarked(text).partition("\n")
    if _MEDIA.fullmatch(first):
        return rest.strip()
    if not rest and first.lower().rstrip(".") in _DELETED:
        return ""
    return _EDITED.sub("", text).strip().strip(DIRECTION_MARKS).strip()
