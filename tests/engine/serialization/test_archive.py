import json
import pickle
import tracemalloc
import zipfile
from copy import copy
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from corpora import make_reviews, train_quick_model
from files import round_trip_archive, serialize_to_buffer
from softmargin.engine.analysis import AnalysisComponents
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.estimators.base import LinearPredictor, SparseRows
from softmargin.engine.estimators.decision_rules import ArgmaxRule, Calibration
from softmargin.engine.estimators.tree import Forest
from softmargin.engine.models.model import Model
from softmargin.engine.serialization.archive import FORMAT_VERSION, read_archive

FIRST_ARRAY_REFERENCE = '{"$array": 0}'


def build_archive(contents, array=b"", version=FORMAT_VERSION, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := BytesIO(), "w", method) as archive:
        for name, content in {"version": str(version), "contents.json": contents, "0.npy": array}.items():
            archive.writestr(name, content)
    return file


def build_npy_header(shape, descr="<f8"):
    np.lib.format.write_array_header_1_0(file := BytesIO(), {"shape": shape, "descr": descr, "fortran_order": False})
    return file.getvalue()


@pytest.fixture(scope="module")
def model_bytes():
    return serialize_to_buffer(train_quick_model(make_reviews([1, 3, 5] * 5))).getvalue()


def test_round_trip_preserves_dictionaries_with_reserved_keys():
    predictor, dictionary = round_trip_archive(
        [LinearPredictor(np.eye(2), np.ones(2)), {"$class": "linear", "$array": 0}]
    )
    assert predictor.compute_outputs(np.array([[2.0, 3.0]])).tolist() == [[3, 4]]
    assert dictionary == {"$class": "linear", "$array": 0}


def test_newer_format_is_rejected():
    with pytest.raises(SoftmarginError, match="newer Softmargin"):
        read_archive(build_archive("{}", version=FORMAT_VERSION + 1))


def test_embedded_pickle_is_not_executed(tmp_path):
    class SideEffect:
        def __reduce__(self):
            return (tmp_path / "executed").touch, ()

    for array in (pickle.dumps(SideEffect()), build_npy_header((1,), "|O") + pickle.dumps(SideEffect())):
        with pytest.raises(SoftmarginError, match="damaged"):
            read_archive(build_archive(FIRST_ARRAY_REFERENCE, array))
    assert not (tmp_path / "executed").exists()


def test_only_registered_classes_are_constructed():
    with pytest.raises(SoftmarginError, match="not registered"):
        read_archive(build_archive('{"$class": "pathlib.Path"}'))


@pytest.mark.parametrize(
    "build_file",
    [
        lambda: build_archive(FIRST_ARRAY_REFERENCE, build_npy_header((10**9,))),
        lambda: build_archive(FIRST_ARRAY_REFERENCE, build_npy_header((10**12, 0))),
        lambda: build_archive(FIRST_ARRAY_REFERENCE, build_npy_header((15_000_000,)) + bytes(120_000_000)),
        lambda: build_archive("[" + "[]," * 1_000_000 + "[]]"),
        lambda: build_archive("[" * 100_000 + "]" * 100_000),
        lambda: build_archive("1", method=zipfile.ZIP_BZIP2),
    ],
)
def test_small_file_cannot_allocate_large_memory(build_file):
    file = build_file()
    tracemalloc.start()
    try:
        with pytest.raises(SoftmarginError):
            read_archive(file)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_repeated_array_reference_is_rejected():
    array = build_npy_header((1,)) + bytes(8)
    assert read_archive(build_archive(FIRST_ARRAY_REFERENCE, array)).tolist() == [0]
    with pytest.raises(SoftmarginError, match="damaged"):
        read_archive(build_archive(json.dumps([{"$array": 0}] * 2), array))


def test_out_of_range_column_index_is_rejected():
    with pytest.raises(ValueError, match="ind"):
        _ = SparseRows(np.ones(1), np.array([10**6]), np.array([0, 1]), 3).matrix


def test_cyclic_tree_terminates():
    tree = Forest(np.array([0]), np.zeros(2, int), np.zeros(2), np.array([[1, 1], [0, 0]]), np.array([[0.0], [1.0]]))
    assert tree.compute_outputs(csr_array(np.ones((1, 1)))).tolist() == [[1]]


@pytest.mark.parametrize("value", [None, "model", LinearPredictor(np.eye(2), np.ones(2))])
def test_archive_of_another_type_is_rejected_as_a_model(value):
    with pytest.raises(SoftmarginError, match="damaged"):
        Model.load(serialize_to_buffer(value))


@given(st.data())
def test_model_with_a_replaced_member_predicts_or_is_rejected(model_bytes, data):
    with zipfile.ZipFile(BytesIO(model_bytes)) as source, zipfile.ZipFile(file := BytesIO(), "w") as target:
        replaced_name, replacement_name = (data.draw(st.sampled_from(source.namelist())) for _ in range(2))
        for name in source.namelist():
            target.writestr(name, source.read(replacement_name if name == replaced_name else name))
    try:
        model = Model.load(file)
    except SoftmarginError as error:
        assert "\n" not in str(error)
    else:
        assert len(list(model.predict(["kind staff", "rude staff"]))) == 2


def duplicate_columns(pipeline):
    extractor = pipeline.features.extractors[0].extractor
    extractor.grams_ = extractor.grams_ * 0


def duplicate_extractors(pipeline):
    pipeline.features.extractors.extend(pipeline.features.extractors * 9)
    object.__setattr__(pipeline.predictor, "weights", np.tile(pipeline.predictor.weights, (10, 1)))


def add_outputs(pipeline):
    object.__setattr__(
        pipeline, "predictor", LinearPredictor(np.zeros((pipeline.features.column_count, 2000)), np.zeros(1))
    )
    object.__setattr__(pipeline, "decision_rule", ArgmaxRule(np.zeros(1), Calibration(1.0, np.zeros(1))))


def add_tags(pipeline):
    pipeline.analyzers.pretrained["tags"] = tagger = copy(AnalysisComponents()["tags"])
    object.__setattr__(tagger, "classes", ["tag"] * 100_000)


@pytest.mark.parametrize("corrupt_pipeline", [duplicate_columns, duplicate_extractors, add_outputs, add_tags])
def test_model_with_inflated_memory_use_per_text_is_rejected(model_bytes, corrupt_pipeline):
    model = Model.load(BytesIO(model_bytes))
    corrupt_pipeline(model.pipeline)
    archive_file = serialize_to_buffer(model)
    with pytest.raises(SoftmarginError, match="damaged"):
        Model.load(archive_file)
