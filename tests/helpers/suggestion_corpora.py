"""Tiny corpora that are linearly separable."""

from projects import make_span_records

ENTITY_TEXT = "Eva flew to Oslo today."


def make_topic_records(count, first=0, split="train"):
    texts = [("The soup was salty", "food"), ("Our bed is soft", "room")]
    return [
        {
            "id": f"c{index}",
            "split": split,
            "text": f"{texts[index % 2][0]} on {index}/5/{index}.",
            "categories": [texts[index % 2][1]],
        }
        for index in range(first, first + count)
    ]


def make_entity_records(count):
    people, locations = ("Tim", "Eva", "Joe"), ("Oslo", "Rome", "Bern", "Lima")
    return [
        {
            "id": f"m{index}",
            "split": "train",
            "text": f"{people[index % 3]} flew to {locations[index % 4]} today, for {index} days.",
            "entities": make_span_records((0, 3, "PER"), (12, 16, "LOC")),
        }
        for index in range(count)
    ]


NEWS_TEXTS = {
    "sports": ["The striker scored a late goal.", "She won the tennis final.", "The coach praised his team."],
    "finance": ["Shares fell on the stock market.", "The bank raised interest rates.", "Investors sold their bonds."],
    "cooking": ["Fry the onions in butter.", "Bake the cake for an hour.", "Season the soup with pepper."],
}


def make_news_records():
    """Return unlabeled training records, whose ids are their category in `NEWS_TEXTS` and an index."""
    return [
        {"id": f"{name} {index}", "text": text, "split": "train"}
        for name, texts in NEWS_TEXTS.items()
        for index, text in enumerate(texts)
    ]
