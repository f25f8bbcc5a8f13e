"""What can end a training run or a search, other than its task. Each message says what to do."""


class Diverged(Exception):
    """Every restart's loss exploded, or its weights stopped being finite."""


class NothingTrained(Exception):
    """The search ended before any network had been trained."""


class UnusableStudy(Exception):
    """A study's folder is damaged, is for another task, or is locked by another search."""


class UnusableCluster(Exception):
    """Dask is not installed, or no scheduler or worker answers."""


class OtherTrainer(Exception):
    """Another version of the trainer made a file, so a replay that doesn't match it shows nothing."""
