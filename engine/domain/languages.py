"""The language of a corpus: an ISO 639-1 code, or `MIXED`."""

from .errors import SoftmarginError

ENGLISH = "en"
MIXED = "mixed"
AUTO = "auto"
"""The value of the project setting that selects the detected language."""

LANGUAGE_CODES = frozenset(
    """
    aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en eo
    es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu ja jv ka
    kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng
    nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su
    sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
    """.split()  # noqa: SIM905
)


def validate_language(language: str) -> None:
    """Raise `SoftmarginError` unless `language` is an ISO 639-1 code or `MIXED`."""
    if language != MIXED and language not in LANGUAGE_CODES:
        raise SoftmarginError(f"language must be an ISO 639-1 code such as 'de', or '{MIXED}', got {language!r}.")
