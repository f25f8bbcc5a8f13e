from .search import SearchStory as SearchStory, search_page as search_page
from .standings import (
    ReferenceRow as ReferenceRow,
    Row as Row,
    entry_page as entry_page,
    leaderboard_page as leaderboard_page,
)
from .task import task_page as task_page
