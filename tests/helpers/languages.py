"""Small non-English corpora."""

from itertools import product

FRIENDLY = "Die Bedienung war sehr freundlich."
ABBREVIATED = "Wir kamen am 3. Mai mit z. B. drei Koffern. Das Zimmer war schmutzig."
ABBREVIATED_CLAUSES = ["Wir kamen am 3. Mai mit z. B. drei Koffern.", "Das Zimmer war schmutzig."]


def build_german_records():
    """Every layer but the relations is annotated."""
    records = []
    names, nouns = ("Uwe", "Eva", "Jan", "Ida"), ("Zimmer", "Essen", "Hotel", "Frühstück")
    opinions = (("sehr schön", "positive", 5), ("leider schlecht", "negative", 1))
    for name, noun, (opinion, polarity, score) in product(names, nouns, opinions):
        text = f"{name} fand das {noun} während der ganzen Woche {opinion}."
        records.append(
            {
                "text": text,
                "split": "train",
                "score": score,
                "categories": [noun],
                "entities": [{"start": 0, "end": 3, "label": "PER"}],
                "clauses": [{"start": 0, "end": len(text), "label": polarity}],
            }
        )
    return records
