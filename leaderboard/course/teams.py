"""Who works with whom on each task. An entrant is a team, or a student who works alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..entries import Student, as_team, team_id
from ..lms.roster import Member
from ..names import team_key

EVERY_TASK = ""


class Teams:
    def __init__(self, members: Iterable[Member], memberships: Mapping[tuple[str, str], str]) -> None:
        """`memberships` gives a team, or "", by student and task. That of EVERY_TASK holds for the rest."""
        self.members = {member.id: member for member in members}
        self._memberships = memberships
        self._entrants: dict[str, dict[str, Student]] = {}

    def entrants(self, task: str) -> dict[str, Student]:
        """By their ids. A team that everybody has left is none."""
        if task not in self._entrants:
            by_team = defaultdict(list)
            for member in self.members.values():
                by_team[self.team_of(member.id, task)].append(member.student)
            alone = by_team.pop("", [])
            teams = (as_team(name, members) for name, members in by_team.items())
            self._entrants[task] = {one.id: one for one in (*alone, *teams)}
        return self._entrants[task]

    def team_of(self, student: str, task: str) -> str:
        return self._memberships.get((student, task), self._memberships.get((student, EVERY_TASK), ""))

    def entrant_id(self, student: str, task: str) -> str:
        return team_id(team) if (team := self.team_of(student, task)) else student

    def entrant(self, student: str, task: str) -> Student:
        return self.entrants(task)[self.entrant_id(student, task)]

    def spelt(self, name: str) -> str:
        """As the course has it, so that "red" makes no second team beside "Red"."""
        return next(
            (team for team in self._memberships.values() if team and team_key(team) == team_key(name)), name
        )


def people_of(entrant: Student) -> list[str]:
    return [one.id for one in entrant.members or [entrant]]
