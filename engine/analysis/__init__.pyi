from .components import AnalysisComponents as AnalysisComponents
from .pipeline import Analysis as Analysis
from .pipeline import segment_clauses as segment_clauses
from .sentiment import POLARITIES as POLARITIES
