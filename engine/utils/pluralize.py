"""English plural forms for messages and labels."""


def pluralize(noun: str) -> str:
    """Return the plural of the regular English `noun`: "text" gives "texts", "entity" "entities", "class" "classes"."""
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def format_count(count: int, noun: str) -> str:
    """Return `count` with thousands separators, followed by `noun` in the matching number: "1 text", "1,200 texts"."""
    return f"{count:,} {noun if count == 1 else pluralize(noun)}"
