"""A daily quota on Gradescope, which has none, from what it says of a student's earlier submissions."""

from datetime import datetime, timedelta
from typing import Any

from ...tasks import Task

QUOTA_FILE = "daily-quota.txt"
FOR_HIDDEN_ROWS = 20


def quota_for(task: Task, asked: int | None) -> int:
    """0 for none, which is the default where students can score themselves on the test rows."""
    return FOR_HIDDEN_ROWS * task.definition.split.hide_test if asked is None else asked


def within_quota(results: dict[str, Any], metadata: dict[str, Any], quota: int) -> dict[str, Any]:
    """The results with what is left of the quota, or else a refusal that tells nothing of the models.

    Each model that is run uses one. `metadata` is Gradescope's submission_metadata.json.
    """
    since = datetime.fromisoformat(metadata["created_at"]) - timedelta(days=1)
    used = sum(
        _scored(earlier.get("results") or {})
        for earlier in metadata["previous_submissions"]
        if datetime.fromisoformat(earlier["submission_time"]) > since
    )
    left, wanted = max(0, quota - used), _scored(results)
    if wanted <= left:
        return results | {"output": f"{results['output']}\n\nQuota left for now: {left - wanted:,}."}
    return {
        "score": 0,
        "output": (
            f"Not graded, so this is not your mark. At most {quota:,} models get a test score in any 24 "
            f"hours. You have {left:,} left, and handed in {wanted:,}. Submit again later, and until then "
            "activate an earlier submission under Submission History."
        ),
        "output_format": "text",
        "leaderboard": [],
    }


def _scored(results: dict[str, Any]) -> int:
    return int((results.get("extra_data") or {}).get("models_scored", 0))
