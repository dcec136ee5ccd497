"""Seeded games as `sparsefeed dump` lists them, to be written out in other spellings."""

import random
from typing import NamedTuple

from support.games import GAMES, pieces_of
from support.jobs import succeed

VALUES = dict(zip("PNBRQKpnbrqk", [1, 3, 3, 5, 9, 0, -1, -3, -3, -5, -9, 0], strict=True))


class Row(NamedTuple):
    """Score and result are the mover's."""

    fen: str
    move: str
    score: int
    ply: int
    result: int

    @property
    def sign(self):
        return 1 if " w " in self.fen else -1

    @property
    def whites_score(self):
        return self.sign * self.score

    @property
    def whites_result(self):
        return self.sign * self.result

    @property
    def marker(self):
        return ["0-1", "1/2-1/2", "1-0"][self.whites_result + 1]

    @property
    def share(self):
        return ["0.0", "0.5", "1.0"][self.whites_result + 1]


def seeded_games(folder, count=9):
    """Lists of rows. Scores follow the material, so that no view seems wrong."""
    (folder / "games.binpack").write_bytes(GAMES)
    games, chance = [], random.Random(7)
    for line in succeed("dump", folder / "games.binpack").stdout.splitlines():
        fen, move, _, ply, _ = line.split("\t")
        row = Row(fen, move, 0, int(ply), 0)
        if not games or games[-1][-1].ply != row.ply - 1:
            games.append([])
        score = 100 * sum(map(VALUES.get, pieces_of(fen).values())) + chance.randint(-40, 40)
        games[-1].append(row._replace(score=row.sign * score))
    games = [game[:24] for game in games if len(game) > 24][:count]
    return [
        [row._replace(result=row.sign * (number % 3 - 1)) for row in game]
        for number, game in enumerate(games)
    ]


def listing(rows, fields="move score ply result"):
    """What `dump` prints for rows that have only those fields."""
    return "".join(
        "\t".join(
            str(value) if name == "fen" or name in fields else "-"
            for name, value in row._asdict().items()
        )
        + "\n"
        for row in rows
    )


def pgn(games, comment=lambda row: f"{row.score / 100:+.2f}/9 0.1s", opening=lambda game: ""):
    text = ""
    for game in games:
        marker = game[0].marker
        moves = " ".join(f"{row.move} {{{comment(row)}}}" for row in game)
        text += f'[Event "Test"]\n[FEN "{game[0].fen}"]\n[Result "{marker}"]\n\n'
        text += f"{opening(game)}{moves} {marker}\n\n"
    return text
