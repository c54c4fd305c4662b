"""Small synthetic corpora for the tests of datasets and training."""

import random

from softmargin.engine.domain import STARTER_LABELS, Category, Document, Layer, Scale, Score, Span, Split, Status
from softmargin.engine.features import Feature
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.training.train import train_model

UNIGRAM_FEATURES = (Feature("token_unigrams"),)
FILLER_WORDS = ["the", "room", "staff", "we", "stayed", "night", "breakfast", "was", "and", "hotel", "view", "bed"]
OPINIONS = {
    1: ["awful", "filthy", "rude"],
    2: ["poor", "noisy", "rude"],
    3: ["okay", "average", "decent"],
    4: ["good", "clean", "kind"],
    5: ["superb", "perfect", "kind"],
}
TOPICS = {"food": ["soup", "menu", "chef"], "pool": ["swim", "towel", "dive"], "price": ["cheap", "bill", "fee"]}


def annotate_document(document, layer, annotations, finished=True):
    document = document.with_annotations(layer, annotations)
    return document.with_status(layer, Status.FINISHED) if finished else document


def make_scored_document(text, score, split=Split.TRAIN, **fields):
    return annotate_document(Document(text, fields.pop("id", text), split, **fields), Layer.SCORE, [Score(score)])


def make_categorized_document(text, names, split=Split.TRAIN, finished=True):
    return annotate_document(Document(text, text, split), Layer.CATEGORIES, map(Category, names), finished)


def make_entity_document(text, entities, split=Split.TRAIN, finished=True):
    """Return a document whose entity spans are the keys of `entities`, which maps each phrase to its label."""
    spans = [Span(text.index(phrase), text.index(phrase) + len(phrase), label) for phrase, label in entities.items()]
    return annotate_document(Document(text, text, split), Layer.ENTITIES, spans, finished)


def make_reviews(scores, split=Split.TRAIN, seed=0, noise=0.1):
    """Return one review per score. `noise` is the fraction of its opinion words that come from a random score."""
    rng = random.Random(f"{split}{seed}")
    documents = []
    for index, score in enumerate(scores):
        opinions = [rng.choice(OPINIONS[rng.randint(1, 5) if rng.random() < noise else score]) for _ in range(4)]
        words = [*opinions, *rng.choices(FILLER_WORDS, k=8), f"{split}{index}"]
        documents.append(
            make_scored_document(" ".join(rng.sample(words, len(words))), score, split, id=f"{split}-{index}")
        )
    return documents


def make_topic_documents(count, split=Split.TRAIN, max_topic_count=2):
    rng = random.Random(split)
    documents = []
    for index in range(count):
        names = rng.sample(list(TOPICS), rng.randint(1, max_topic_count))
        words = [word for name in names for word in rng.choices(TOPICS[name], k=4)] + rng.choices(FILLER_WORDS, k=4)
        documents.append(make_categorized_document(" ".join([*words, f"{split}{index}"]), names, split))
    return documents


def make_entity_documents(count, split=Split.TRAIN):
    rng = random.Random(split)
    documents = []
    for index in range(count):
        person, location = rng.choice(["Tim", "Ann Lee", "Omar", "Mia"]), rng.choice(["Paris", "San Diego", "Oslo"])
        text = rng.choice(["{} works in {} as a cook.", "We heard that {} flew to {} with the dog."])
        key = f"{split}{index}"  # Repeated, so that texts from one template are not near-duplicates.
        text = f"{text.format(person, location)} Day {key}, stop {key}, seat {key}."
        documents.append(make_entity_document(text, {person: "PER", location: "LOC"}, split))
    return documents


def train_quick_model(documents, task="polarity", features=UNIGRAM_FEATURES, **recipe):
    return train_model(documents, STARTER_LABELS, Scale(), Recipe(task, "quick", features=features, **recipe))
