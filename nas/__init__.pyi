from .errors import (
    Diverged as Diverged,
    NothingTrained as NothingTrained,
    OtherTrainer as OtherTrainer,
    UnusableCluster as UnusableCluster,
    UnusableStudy as UnusableStudy,
)
from .estimators.minimal_net import (
    MinimalNetClassifier as MinimalNetClassifier,
    MinimalNetRegressor as MinimalNetRegressor,
)
from .par.api import find_par as find_par
from .par.result import ParResult as ParResult
from .recipe import Recipe as Recipe
from .training.api import Trained as Trained, train as train
from .training.callbacks import EarlyStopping as EarlyStopping, Monitor as Monitor
from .training.history import History as History
from .tuning.driver import SearchProgress as SearchProgress, search as search
from .tuning.result import SearchResult as SearchResult
from .verification import Replay as Replay, replay as replay
