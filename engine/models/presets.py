"""The feature types, learner and tuning of each preset."""

from msgspec.structs import replace

from ..analysis.embeddings.pretrained_models import ModelRole, get_default_model_name
from ..datasets.options import Negatives
from ..datasets.tasks import TASKS, TargetType
from ..domain import Layer, SoftmarginError
from ..domain.languages import ENGLISH
from ..features import Feature
from ..features.model_settings import replace_main_model
from .recipe import Recipe, Tuning

PRESETS = {
    "quick": "Word n-grams and a linear model; answers while you annotate",
    "standard": "Needs no download; starts from keywords and a built-in sentiment model",
    "best": "Pretrained models, downloaded once; learns from few labels or none",
    "lecture": "The lecture's feature types, thresholds and tuning",
}

_Features = tuple[Feature, ...]


def _build_preset_table(
    quick: _Features, standard: _Features, encoder: _Features, lecture: _Features
) -> dict[str, _Features]:
    """Return the features by preset. "best" is `standard` plus `encoder`."""
    return {"quick": quick, "standard": standard, "best": standard + encoder, "lecture": lecture}


def _repeat_for_parts(features: _Features, *parts: str) -> _Features:
    """Return a copy of `features` for each of `parts`, which are values of `Feature.part`."""
    return tuple(replace(feature, part=part) for part in parts for feature in features)


def _build_lecture_features(min_share: float) -> _Features:
    """Return the lecture's content and style features, with the document frequency threshold `min_share`.

    The lecture scales all features equally, so a type's weight approximates the root of its typical feature count.
    """
    weights = {
        "token_unigrams": 1.0,
        "token_bigrams": 1.0,
        "token_trigrams": 0.4,
        "core_vocabulary": 0.2,
        "sentiment_words": 0.5,
        "pos_unigrams": 0.3,
        "pos_bigrams": 0.8,
        "pos_trigrams": 1.0,
        "phrase_unigrams": 0.1,
        "phrase_bigrams": 0.3,
        "phrase_trigrams": 0.5,
        "character_trigrams": 2.0,
    }
    settings = {"min_share": min_share, "weighting": "distribution"}
    return (
        *(Feature(name, settings, weight) for name, weight in weights.items()),
        Feature("function_words", {"weighting": "distribution"}, 0.5),
        Feature("sentiment_scores", weight=0.1),
        Feature("lexical_statistics", weight=0.1),
    )


_UNIGRAMS, _BIGRAMS = Feature("token_unigrams"), Feature("token_bigrams")
_CHARACTER_TRIGRAMS = Feature("character_trigrams")
_ARGUMENTATION_FEATURES = tuple(
    Feature(name, weight=0.4) for name in ("local_sentiment", "discourse_relations", "flow_patterns")
)
_LEXICAL_PAIR_FEATURES = (
    *_repeat_for_parts((_UNIGRAMS,), "source", "target", "between"),
    Feature("pair_facts", weight=0.5),
)
_SYNTACTIC_PAIR_FEATURES = (
    *_LEXICAL_PAIR_FEATURES,
    *_repeat_for_parts((Feature("edge_words"),), "source", "target", "between"),
    *_repeat_for_parts((Feature("pos_unigrams", weight=0.4), Feature("pos_bigrams", weight=0.7)), "source", "target"),
)
_CANDIDATE_FEATURES = (
    *_repeat_for_parts((Feature("token_unigrams", {"min_texts": 1}),), "text", "previous", "next"),
    Feature("word_shapes"),
    *_repeat_for_parts((Feature("word_shapes", weight=0.5),), "previous", "next"),
)

_REVIEW_PRESETS = _build_preset_table(
    quick=(_UNIGRAMS, _BIGRAMS),
    standard=(
        _UNIGRAMS,
        _BIGRAMS,
        Feature("opinion_scores", weight=0.3),
        Feature("local_sentiment", {"graded": True, "length": 3}, weight=0.4),
    ),
    encoder=(Feature("encoder", weight=0.7),),
    lecture=_build_lecture_features(0.05) + _ARGUMENTATION_FEATURES,
)
_PRESET_FEATURES_BY_TASK = {
    "score": _REVIEW_PRESETS,
    "polarity": _REVIEW_PRESETS,
    "stars": _REVIEW_PRESETS,
    "categories": _build_preset_table(
        quick=(_UNIGRAMS,),
        standard=(_UNIGRAMS, Feature("opening_words", weight=0.4)),
        encoder=(Feature("embedding"),),
        lecture=(_UNIGRAMS,),  # The lecture classifies topics by unigrams only.
    ),
    "clauses": _build_preset_table(
        quick=(_UNIGRAMS, _BIGRAMS),
        standard=(_UNIGRAMS, Feature("token_bigrams", weight=0.7), Feature("opinion_scores")),
        encoder=(Feature("encoder"), *_repeat_for_parts((Feature("encoder", weight=0.5),), "previous", "next")),
        lecture=_build_lecture_features(0.0),  # Almost no word occurs in 5% of all clauses.
    ),
    "relations": _build_preset_table(
        quick=_LEXICAL_PAIR_FEATURES,
        standard=_SYNTACTIC_PAIR_FEATURES,
        encoder=_repeat_for_parts((Feature("encoder"),), "source", "target"),
        lecture=_SYNTACTIC_PAIR_FEATURES,
    ),
    # These are for the candidate classifier. The sequence tagger has fixed features, and uses only the encoder.
    "entities": _build_preset_table(
        quick=_CANDIDATE_FEATURES,
        standard=_CANDIDATE_FEATURES,
        encoder=(Feature("encoder"),),
        lecture=_CANDIDATE_FEATURES,
    ),
}

_MULTILINGUAL_ENCODER_SETTINGS = {"model": "multilingual"}


def resolve_language(recipe: Recipe, project_language: str) -> Recipe:
    """Fill in `recipe.language`. A recipe that lists its features defines the same model in every project."""
    default_language = project_language if recipe.features is None else ENGLISH
    return replace(recipe, language=recipe.language or default_language)


def apply_preset_defaults(recipe: Recipe, is_ordered: bool = True) -> Recipe:
    """Return `recipe` with its None fields set from its preset. `is_ordered` is false if class ranks tie."""
    if recipe.preset not in PRESETS:
        raise SoftmarginError(f"There is no preset “{recipe.preset}”; choose one of {', '.join(PRESETS)}.")
    if recipe.prior is None:
        recipe = replace(recipe, prior=_uses_prior_by_default(recipe))
    learner = recipe.learner or _select_learner(recipe, is_ordered)
    recipe = resolve_language(recipe, ENGLISH)
    features = _select_features(recipe) if recipe.features is None else recipe.features
    if recipe.model:
        features, recipe = replace_main_model(features, recipe.model), replace(recipe, model="")
    return replace(recipe, features=features, learner=learner, tuning=recipe.tuning or _select_tuning(recipe, learner))


def uses_adapted_analysis(recipe: Recipe) -> bool:
    """Return whether clause labels adapt the analyzers of `recipe`: for text-level tasks with English-only features."""
    features = apply_preset_defaults(recipe).features or ()
    return not TASKS[recipe.task].has_spans and any(feature.build().english_only for feature in features)


def _uses_prior_by_default(recipe: Recipe) -> bool:
    is_unmodified = recipe.features is None and recipe.learner is None
    return is_unmodified and recipe.preset in ("standard", "best") and recipe.task != "relations"


def _select_features(recipe: Recipe) -> _Features:
    """Return the preset's features. Other languages get character n-grams instead of the English-only types."""
    features = _PRESET_FEATURES_BY_TASK[recipe.task][recipe.preset]
    if recipe.task == "entities" and recipe.prior and recipe.dataset.negatives is Negatives.TOKENS:
        features = tuple(_select_tagger(recipe) if feature.type == "encoder" else feature for feature in features)
    if recipe.prior and TASKS[recipe.task].layer in (Layer.SCORE, Layer.CLAUSES):
        features = _select_sentiment_features(recipe) or features
    if recipe.language == ENGLISH:
        return features
    embedding_model = get_default_model_name(ModelRole.EMBEDDING, recipe.language or ENGLISH)
    settings_by_type = {"encoder": _MULTILINGUAL_ENCODER_SETTINGS, "embedding": {"model": embedding_model}}
    features = tuple(
        replace(feature, parameters=feature.parameters or settings_by_type.get(feature.type, {}))
        for feature in features
        if not feature.build().english_only
    )
    feature_types = {feature.type for feature in features}
    if _CHARACTER_TRIGRAMS.type in feature_types:
        return features
    # In scripts without spaces a token is a character, so token bigrams are character bigrams.
    missing_features = tuple(
        feature for feature in (_BIGRAMS, _CHARACTER_TRIGRAMS) if feature.type not in feature_types
    )
    parts = ("source", "target") if recipe.task == "relations" else ("text",)
    return features + _repeat_for_parts(missing_features, *parts)


def _select_sentiment_features(recipe: Recipe) -> _Features:
    """Return the features with a sentiment prior, or none if the preset has no prior."""
    if recipe.preset not in ("standard", "best"):
        return ()
    presets, language = _PRESET_FEATURES_BY_TASK[recipe.task], recipe.language or ENGLISH
    # The shipped model is better for clauses than one trained on star ratings, which rarely calls a fact neutral.
    if recipe.preset == "standard" or (recipe.task == "clauses" and language == ENGLISH):
        return Feature("lexicon_sentiment", weight=0.2), *presets[recipe.preset]
    if not (model := get_default_model_name(ModelRole.SENTIMENT, language)):
        return *presets["standard"], Feature("embedding", weight=0.7)
    return (
        Feature("model_sentiment", {"model": model}, 0.8),
        Feature("lexicon_sentiment", weight=0.4),
        Feature("embedding", {"model": model}, 0.7),
        *presets["standard"],
    )


def _select_tagger(recipe: Recipe) -> Feature:
    """Return the language's pretrained tagger, or else its embedding model, which supplies only token vectors."""
    language = recipe.language or ENGLISH
    name = get_default_model_name(ModelRole.TAGGING, language) or get_default_model_name(ModelRole.EMBEDDING, language)
    return Feature("tagger", {"model": name})


def _select_learner(recipe: Recipe, is_ordered: bool) -> str:
    task = TASKS[recipe.task]
    if task.target_type is TargetType.REGRESSION:
        return "sgd"
    if recipe.task == "categories" and recipe.preset in ("standard", "best"):
        return "relevance_svm"
    # A neutral clause states a fact instead of an intermediate opinion, so only whole texts use ordinal regression.
    is_ordinal = task.is_ordered and is_ordered and not task.has_spans and recipe.preset != "lecture"
    return "ordinal_svm" if is_ordinal else "linear_svm"


def _select_tuning(recipe: Recipe, learner: str) -> Tuning:
    if learner == "relevance_svm":
        return Tuning({"C": (0.1, 0.3, 1.0)}, refine=False)
    if TASKS[recipe.task].target_type is TargetType.SPANS:
        return Tuning()
    if recipe.preset == "lecture" and learner == "linear_svm":
        return Tuning({"C": (0.001, 0.01, 0.1, 1.0, 50.0)}, refine=False)
    if recipe.preset == "lecture" and learner == "sgd":
        # The lecture's rate of 1e-5 assumes larger feature norms; here it converges only with thousands of texts.
        return Tuning({"regularisation": (1e-5,), "rate": (1e-5, 1e-4), "epochs": (500, 1000, 3000, 5000, 10_000)})
    if recipe.preset == "quick" and learner in ("linear_svm", "ordinal_svm"):
        return Tuning({"C": (0.3, 1.0, 3.0)}, refine=False)
    return Tuning()
