"""The rules again, over lists of names, sharing no code with the engine."""

import copy
import functools
import heapq

RANKS = "A23456789TJQK"


@functools.cache
def rank(card):
    return RANKS.index(card[0])


@functools.cache
def goes_on(game, card, parent):
    if game == "yukon":
        return rank(parent) == rank(card) + 1 and (card[1] in "DH") != (parent[1] in "DH")
    steps = (1, -1) if game == "alaska" else (1,)
    return card[1] == parent[1] and rank(parent) - rank(card) in steps


class PlainGame:
    def __init__(self, game, text, empty_column="kings", foundation_returns=None):
        self.game, self.home = game, dict.fromkeys("CDHS", 0)
        self.fillers = RANKS if empty_column == "any" else "K"
        self.returns = game == "alaska" if foundation_returns is None else foundation_returns
        fields = [field.split() for field in text.split("|")]
        if fields[0][0] == "Foundations:":
            self.home |= {card[1]: rank(card) + 1 for card in fields.pop(0)[1:]}
        self.columns = [[] if field == ["-"] else field for field in fields]

    def tops_at_home(self):
        return [RANKS[count - 1] + suit for suit, count in self.home.items() if count]

    def legal_moves(self):
        moves = set()
        movable = [(card, column) for column in self.columns for card in column if card[0] != "<"]
        if self.returns:
            movable += [(card, None) for card in self.tops_at_home()]
        for card, source in movable:
            if source and source[-1] == card and self.home[card[1]] == rank(card):
                moves.add(f"{card}>F")
            for number, target in enumerate(self.columns, start=1):
                fits = goes_on(self.game, card, target[-1]) if target else card[0] in self.fillers
                if fits and target is not source:
                    moves.add(f"{card}>{number}")
        return moves

    def play(self, move):
        card, place = move.split(">")
        source = next((column for column in self.columns if card in column), None)
        if source is None:
            self.home[card[1]] -= 1
            moved = [card]
        else:
            moved = source[source.index(card) :]
            del source[-len(moved) :]
            source[-1:] = [top.strip("<>") for top in source[-1:]]
        if place == "F":
            self.home[card[1]] += 1
        else:
            self.columns[int(place) - 1] += moved

    def text(self):
        home = ["Foundations: " + " ".join(self.tops_at_home())] if self.tops_at_home() else []
        return " | ".join(home + [" ".join(column) or "-" for column in self.columns])

    def key(self):
        return tuple(sorted(map(tuple, self.columns)))

    def after(self, move):
        other = copy.copy(self)
        other.home, other.columns = dict(self.home), [list(column) for column in self.columns]
        other.play(move)
        return other

    def can_be_won(self):
        waiting, known = [(0, 0, self)], {self.key()}
        while waiting:
            game = heapq.heappop(waiting)[-1]
            for move in sorted(game.legal_moves()):
                after = game.after(move)
                if not any(after.columns):
                    return True
                if after.key() not in known:
                    known.add(after.key())
                    # Fewest cards first, or returns would lead it far astray.
                    heapq.heappush(waiting, (sum(map(len, after.columns)), len(known), after))
        return False
