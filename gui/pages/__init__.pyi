from .annotate.page import AnnotatePage as AnnotatePage
from .corpus.page import CorpusPage as CorpusPage
from .dataset.page import DatasetPage as DatasetPage
from .inspect.page import InspectPage as InspectPage
from .predict.page import PredictPage as PredictPage
from .team.page import TeamPage as TeamPage
from .train.page import TrainPage as TrainPage
