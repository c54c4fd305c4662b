"""Four baselines: the scripts that a user would write without Softmargin.

    baselines.py train   {tfidf,nltk,crf,setfit} TASK DOCUMENTS.jsonl MODEL
    baselines.py predict {tfidf,nltk,crf,setfit} TASK MODEL DOCUMENTS.jsonl OUTPUT.csv

tfidf   TF-IDF of word 1- and 2-grams with LinearSVC or Ridge, tuned by cross-validation
nltk    the lecture's standard features from NLTK's tokenizer, tagger and chunker
crf     CRFsuite with word, affix and shape features
setfit  SetFit on all-MiniLM-L6-v2 with 20 pair-sampling iterations; it runs in a separate environment

The speed targets are relative to these scripts, so a change must not alter their run time.
"""

import csv
import json
import pickle
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Records = list[dict[str, Any]]
Row = tuple[Any, ...]

TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")


def get_polarity(score: float) -> str:
    return "negative" if score < 2.5 else "positive" if score > 3.5 else "neutral"


def iter_instances(records: Records, task: str) -> Iterator[Row]:
    """Yield (id, start, end, text, target); the target is None for an unlabeled instance."""
    for record in records:
        if task == "clauses":
            for clause in record["clauses"]:
                start, end = clause["start"], clause["end"]
                yield record["id"], start, end, record["text"][start:end], clause.get("label")
        elif task == "categories":
            yield record["id"], "", "", record["text"], record.get("categories")
        else:
            convert_score: Any = {"polarity": get_polarity, "stars": int, "score": float}[task]
            yield record["id"], "", "", record["text"], convert_score(record["score"]) if "score" in record else None


def attach_predictions(rows: list[Row], predictions: Iterable[Any]) -> list[Row]:
    """Return the `rows` of `iter_instances`, with each target replaced by its prediction."""
    return [(*row[:4], prediction) for row, prediction in zip(rows, predictions, strict=True)]


class TfidfBaseline:
    def train_model(self, records: Records, task: str, model_path: Path) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import GridSearchCV, KFold
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.preprocessing import MultiLabelBinarizer
        from sklearn.svm import LinearSVC

        *_, texts, y = zip(*iter_instances(records, task), strict=False)
        folds, binarizer = KFold(5, shuffle=True, random_state=0), None
        vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        if task == "categories":
            vectorizer.set_params(ngram_range=(1, 1), stop_words="english")
            binarizer = MultiLabelBinarizer().fit(y)
            model, y = OneVsRestClassifier(LinearSVC(class_weight="balanced")), binarizer.transform(y)
        elif task == "score":
            model = GridSearchCV(Ridge(), {"alpha": [0.1, 0.3, 1, 3]}, cv=folds)
        else:
            model = GridSearchCV(LinearSVC(), {"C": [0.1, 0.3, 1, 3]}, cv=folds)
        model.fit(vectorizer.fit_transform(texts), list(y) if binarizer is None else y)
        model_path.write_bytes(pickle.dumps((vectorizer, model, binarizer)))

    def predict_records(self, records: Records, task: str, model_path: Path) -> Iterable[Row]:
        vectorizer, model, binarizer = pickle.loads(model_path.read_bytes())
        rows = list(iter_instances(records, task))
        predictions = model.predict(vectorizer.transform([row[3] for row in rows]))
        if binarizer is not None:
            predictions = ["|".join(labels) for labels in binarizer.inverse_transform(predictions)]
        elif task == "score":
            predictions = predictions.clip(1, 5)
        return attach_predictions(rows, predictions)


def extract_ngrams(symbols: list[str]) -> list[str]:
    return [" ".join(symbols[i : i + n]) for n in (1, 2, 3) for i in range(len(symbols) - n + 1)]


class NltkBaseline:
    def analyze_texts(self, texts: Iterable[str]) -> Iterator[Row]:
        import nltk

        sentence_tokenizer, word_tokenizer = nltk.PunktSentenceTokenizer(), nltk.NLTKWordTokenizer()
        tagger = nltk.PerceptronTagger()
        chunker = nltk.RegexpParser("NP: {<DT|PRP\\$|JJ.*|CD>*<NN.*|PRP>+}\nVP: {<MD|TO>?<VB.*>+}\nPP: {<IN>}")
        for text in texts:
            sentences = list(map(tagger.tag, map(word_tokenizer.tokenize, sentence_tokenizer.tokenize(text))))
            nodes = (node for sentence in sentences if sentence for node in chunker.parse(sentence))
            phrase_types = [node.label() for node in nodes if isinstance(node, nltk.Tree)]
            words = [word.lower() for sentence in sentences for word, _ in sentence]
            yield words, [tag for sentence in sentences for _, tag in sentence], phrase_types, text

    def build_matrix(self, vectorizers: list[Any], texts: Iterable[str], fit: bool) -> Any:
        from scipy.sparse import hstack

        columns = zip(*self.analyze_texts(texts), strict=False)
        blocks = [
            vectorizer.fit_transform(column) if fit else vectorizer.transform(column)
            for vectorizer, column in zip(vectorizers, columns, strict=False)
        ]
        return hstack(blocks).tocsr()

    def train_model(self, records: Records, task: str, model_path: Path) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.model_selection import GridSearchCV, ShuffleSplit
        from sklearn.svm import LinearSVC

        *_, texts, y = zip(*iter_instances(records, task), strict=False)
        vectorizers = [TfidfVectorizer(analyzer=extract_ngrams, min_df=0.05) for _ in range(3)]
        vectorizers.append(TfidfVectorizer(analyzer="char", ngram_range=(3, 3), min_df=0.05))
        search = GridSearchCV(LinearSVC(), {"C": [0.001, 0.01, 0.1, 1, 50]}, cv=ShuffleSplit(1, random_state=0))
        search.fit(self.build_matrix(vectorizers, texts, fit=True), list(y))
        model_path.write_bytes(pickle.dumps((vectorizers, search)))

    def predict_records(self, records: Records, task: str, model_path: Path) -> Iterable[Row]:
        vectorizers, model = pickle.loads(model_path.read_bytes())
        rows = list(iter_instances(records, task))
        predictions = model.predict(self.build_matrix(vectorizers, [row[3] for row in rows], fit=False))
        return attach_predictions(rows, predictions)


class CrfBaseline:
    def extract_features(self, tokens: list[re.Match[str]]) -> list[list[str]]:
        words = ["<s>"] * 2 + [token[0] for token in tokens] + ["</s>"] * 2
        lowercase = [word.lower() for word in words]
        shapes = [
            re.sub(r"(.)\1+", r"\1\1", re.sub(r"\d", "d", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", word))))
            for word in words
        ]
        return [
            ["bias", "W" + words[i], "S" + "".join(shapes[i - 1 : i + 2])]
            + [f"w{offset}{lowercase[i + offset]}" for offset in range(-2, 3)]
            + [f"h{offset}{shapes[i + offset]}" for offset in range(-2, 3)]
            + [f"p{lowercase[i][:length]}" for length in (2, 3, 4)]
            + [f"s{lowercase[i][-length:]}" for length in (2, 3, 4)]
            + [f"b{offset}{lowercase[i + offset]}|{lowercase[i + offset + 1]}" for offset in (-1, 0)]
            for i in range(2, len(words) - 2)
        ]

    def train_model(self, records: Records, task: str, model_path: Path) -> None:
        import pycrfsuite

        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}, verbose=False)
        for record in records:
            tokens = list(TOKEN_PATTERN.finditer(record["text"]))
            tags = ["O"] * len(tokens)
            for entity in record["entities"]:
                for index, token in enumerate(tokens):
                    if entity["start"] <= token.start() < entity["end"]:
                        tags[index] = ("B-" if token.start() == entity["start"] else "I-") + entity["label"]
            trainer.append(self.extract_features(tokens), tags)
        trainer.train(str(model_path))

    def predict_records(self, records: Records, task: str, model_path: Path) -> Iterable[Row]:
        import pycrfsuite

        tagger = pycrfsuite.Tagger()
        tagger.open(str(model_path))
        for record in records:
            tokens, previous_tag = list(TOKEN_PATTERN.finditer(record["text"])), "O"
            spans: list[list[Any]] = []
            for token, tag in zip(tokens, tagger.tag(self.extract_features(tokens)), strict=False):
                if tag[0] == "I" and previous_tag[2:] == tag[2:]:
                    spans[-1][1] = token.end()
                elif tag != "O":
                    spans.append([token.start(), token.end(), tag[2:]])
                previous_tag = tag
            yield from ((record["id"], start, end, record["text"][start:end], label) for start, end, label in spans)


class SetFitBaseline:
    def train_model(self, records: Records, task: str, model_path: Path) -> None:
        import datasets  # type: ignore[import-not-found]
        import setfit  # type: ignore[import-not-found]

        labeled = [(text, categories[0]) for *_, text, categories in iter_instances(records, task) if categories]
        texts, labels = map(list, zip(*labeled, strict=True))
        trainer = setfit.Trainer(
            model=setfit.SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
            args=setfit.TrainingArguments(
                output_dir=str(model_path.with_name("checkpoints")),
                num_iterations=20,
                save_strategy="no",
                report_to="none",
            ),
            train_dataset=datasets.Dataset.from_dict({"text": texts, "label": labels}),
        )
        trainer.train()
        trainer.model.save_pretrained(str(model_path))

    def predict_records(self, records: Records, task: str, model_path: Path) -> Iterable[Row]:
        import setfit

        rows = list(iter_instances(records, task))
        predictions = setfit.SetFitModel.from_pretrained(str(model_path)).predict([row[3] for row in rows])
        return attach_predictions(rows, predictions)


BASELINES = {"tfidf": TfidfBaseline, "nltk": NltkBaseline, "crf": CrfBaseline, "setfit": SetFitBaseline}


def read_records(path: Path) -> Records:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    command, baseline_name, task, *paths = sys.argv[1:]
    baseline: Any = BASELINES[baseline_name]()
    if command == "train":
        baseline.train_model(read_records(Path(paths[0])), task, Path(paths[1]))
    else:
        with Path(paths[2]).open("w", encoding="utf-8", newline="") as output_file:
            writer = csv.writer(output_file)
            writer.writerow(["id", "start", "end", "text", "prediction"])
            writer.writerows(baseline.predict_records(read_records(Path(paths[1])), task, Path(paths[0])))
